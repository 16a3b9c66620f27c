# Builds the libFuzzer targets. scripts/fuzz calls this, in rdma-native: make -f src/fuzz/Makefile

OUT ?= target/fuzz
CC := clang
CFLAGS ?= -O1 -g
WARNINGS := -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)
FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -pthread -Isrc/main/c -Isrc/test/c $(CFLAGS) \
	-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

objects = $(patsubst %.c,$(OUT)/%.o,$(sort $(wildcard $(1))))
DEVICE := $(call objects,src/main/c/embedded/*/*.c)
SHARED := $(DEVICE) $(call objects,src/test/c/support/*.c src/fuzz/c/driver.c)

.PHONY: all
all: $(OUT)/embedded-handshake $(OUT)/embedded-wire

$(OUT)/embedded-handshake: $(call objects,src/fuzz/c/handshake.c)
$(OUT)/embedded-wire: $(call objects,$(addprefix src/fuzz/c/,wire.c application.c arena.c peer.c))
$(OUT)/embedded-handshake $(OUT)/embedded-wire: $(SHARED)
	$(CC) $(FLAGS) -fsanitize=fuzzer -o $@ $^

$(DEVICE) $(call objects,src/fuzz/c/wire.c src/fuzz/c/handshake.c): FLAGS += -fsanitize=fuzzer-no-link

# driver.c stands in for the device's thread and clock, and turns a failed check into a finding.
$(call objects,$(addprefix src/main/c/embedded/,base/clock.c device/progress.c)): FLAGS += \
	$(foreach name,pthread_create epoll_wait clock_gettime,-D$(name)=driver_$(name))
$(OUT)/src/test/c/support/harness.o: FLAGS += -D_exit=driver_exit

$(OUT)/%.o: %.c src/fuzz/Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
