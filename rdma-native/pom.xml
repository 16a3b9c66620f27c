<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.verbflux</groupId>
    <artifactId>verbflux-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>rdma-native</artifactId>
  <description>The JNI shim, the polling core, and the system and embedded verbs providers</description>

  <properties>
    <native.skip>false</native.skip>
    <native.goal>library</native.goal>
    <!-- This module has no other package. -->
    <javadoc.excluded/>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.agrona</groupId>
      <artifactId>agrona</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>make-library</id>
            <phase>compile</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${native.skip}</skip>
              <executable>make</executable>
              <arguments>
                <argument>--silent</argument>
                <argument>--jobs=4</argument>
                <argument>${native.goal}</argument>
                <argument>JAVA_HOME=${java.home}</argument>
                <argument>PLATFORMS=target/classes/io/verbflux/core/internal/jni</argument>
              </arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>all-platforms</id>
      <activation>
        <property>
          <name>release</name>
        </property>
      </activation>
      <properties>
        <native.goal>libraries</native.goal>
      </properties>
    </profile>
  </profiles>
</project>
