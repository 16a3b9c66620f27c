<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.verbflux</groupId>
    <artifactId>verbflux-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>rdma-core-java</artifactId>
  <description>Loops, devices, memory, handshake, framing and credits, without Reactor</description>

  <dependencies>
    <dependency>
      <groupId>io.verbflux</groupId>
      <artifactId>rdma-native</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-annotations</artifactId>
      <version>2.21</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.code-intelligence</groupId>
      <artifactId>jazzer</artifactId>
      <version>0.30.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
        <filtering>true</filtering>
      </resource>
    </resources>
    <plugins>
      <!-- AgronaVersionTest runs programs on these. They are on no class path of the build. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <id>old-agrona</id>
            <phase>process-test-resources</phase>
            <goals>
              <goal>copy</goal>
            </goals>
            <configuration>
              <skip>${maven.test.skip}</skip>
              <outputDirectory>${project.build.directory}/old-agrona</outputDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>org.agrona</groupId>
                  <artifactId>agrona</artifactId>
                  <version>1.15.2</version>
                </artifactItem>
                <artifactItem>
                  <groupId>org.agrona</groupId>
                  <artifactId>agrona</artifactId>
                  <version>1.23.1</version>
                </artifactItem>
                <artifactItem>
                  <groupId>org.agrona</groupId>
                  <artifactId>agrona</artifactId>
                  <version>2.0.0</version>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
