# Builds the native library and its C tests. Maven calls this; see pom.xml.
#
#   make library                      the JNI library
#   make libraries                    the same for each of MACHINES, with cross compilers
#   make tests                        check-layers, and one program for each folder of src/test/c
#   make check-layers                 checks that the embedded device's files depend one way
#   make tests SANITIZE=address,undefined OUT=target/asan
#
# Warnings are errors only with WERROR=1, so that a newer compiler cannot fail a user's build.

OUT ?= target/native
JAVA_HOME ?= $(shell dirname "$$(dirname "$$(readlink -f "$$(command -v javac)")")")
MACHINES := x86_64 aarch64
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
OTHER_MACHINES := $(filter-out $(MACHINE),$(MACHINES))
PLATFORMS ?= $(OUT)
LIBRARY ?= $(PLATFORMS)/linux-$(MACHINE)/libverbflux.so
VERSION := $(shell sed -n '0,/<version>/s:.*<version>\(.*\)</version>.*:\1:p' pom.xml)

SOURCE := src/main/c
CFLAGS ?= $(if $(SANITIZE),-O2,-O3 -flto=auto -fno-plt) -g
WARNINGS := -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)
FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -fPIC -fvisibility=hidden -pthread \
	-fstack-protector-strong -ffile-prefix-map=$(CURDIR)=. -I$(SOURCE) $(CFLAGS) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

objects = $(patsubst %.c,$(OUT)/%.o,$(sort $(wildcard $(1))))
EMBEDDED := $(call objects,$(SOURCE)/embedded/*/*.c)
PROVIDERS := $(EMBEDDED) $(call objects,$(SOURCE)/system*.c)
CORE := $(call objects,$(SOURCE)/core/*.c)
JNI := $(call objects,$(SOURCE)/jni/*.c)
SUPPORT := $(call objects,src/test/c/support/*.c)
SUITES := $(filter-out support,$(notdir $(patsubst %/,%,$(wildcard src/test/c/*/))))

.PHONY: library libraries tests check-layers
# An earlier build's libraries for other machines would go stale, and still reach the jar.
library: $(LIBRARY)
	rm -rf $(addprefix $(PLATFORMS)/linux-,$(OTHER_MACHINES))
libraries: $(LIBRARY) $(addprefix cross-,$(OTHER_MACHINES))
tests: check-layers $(addprefix $(OUT)/,$(SUITES))

check-layers: $(EMBEDDED)
	@NM=$$($(CC) -print-prog-name=nm) sh src/test/sh/check-layers $^

cross-%:
	@command -v $*-linux-gnu-gcc >/dev/null || { echo "There is no $*-linux-gnu-gcc. Install it," \
		"or build without -Drelease, for this machine alone." >&2; exit 1; }
	$(MAKE) $(PLATFORMS)/linux-$*/libverbflux.so CC=$*-linux-gnu-gcc OUT=$(OUT)-$* PLATFORMS=$(PLATFORMS)

include old-glibc.mk

# -z defs proves that nothing refers to libibverbs or librdmacm.
$(LIBRARY): $(PROVIDERS) $(CORE) $(JNI) $(OLD_GLIBC)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -shared -Wl,-z,defs,-z,relro,-z,now -o $@ $^ -ldl

.SECONDEXPANSION:
$(addprefix $(OUT)/,$(SUITES)): $$(call objects,src/test/c/$$(@F)/*.c) $(SUPPORT) $(PROVIDERS)
	$(CC) $(FLAGS) -o $@ $^ -ldl

$(JNI): FLAGS += -I$(JAVA_HOME)/include -I$(JAVA_HOME)/include/linux
$(OUT)/$(SOURCE)/jni/version.o: FLAGS += -DVF_VERSION='"$(VERSION)"'
$(OUT)/$(SOURCE)/jni/version.o: pom.xml
$(OUT)/src/test/%.o: FLAGS += -Isrc/test/c

$(OUT)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
