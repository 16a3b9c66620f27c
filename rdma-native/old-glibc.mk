# Lets a library that is linked on a new glibc load on an old one. scripts/check-release guards the limit.
#
# glibc 2.32 to 2.34 moved these functions into libc.so.6, under new symbol versions. Linking first
# against empty stand-ins of their old homes asks for the old versions, which every glibc keeps.

MOVED_FROM_libdl.so.2 := dlclose dlerror dlopen dlsym dlvsym
MOVED_FROM_libpthread.so.0 := $(addprefix pthread_,create detach join once setname_np sigmask)

FIRST_GLIBC_x86_64 := GLIBC_2.2.5
FIRST_GLIBC_aarch64 := GLIBC_2.17
SETNAME_GLIBC_x86_64 := GLIBC_2.12 { pthread_setname_np; };

OLD_GLIBC := $(if $(FIRST_GLIBC_$(MACHINE)),$(OUT)/old-glibc/libdl.so.2 $(OUT)/old-glibc/libpthread.so.0)

$(OUT)/old-glibc/%: old-glibc.mk
	@mkdir -p $(@D)
	echo '$(FIRST_GLIBC_$(MACHINE)) { *; }; $(SETNAME_GLIBC_$(MACHINE))' >$@.map
	printf 'void %s(void) {}\n' $(MOVED_FROM_$*) | \
		$(CC) -x c -shared -fPIC -nostdlib -fno-builtin -Wl,-soname,$*,--version-script=$@.map -o $@ -
