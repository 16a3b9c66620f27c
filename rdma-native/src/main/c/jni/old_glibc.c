/*
 * glibc exports stat and fstat only since 2.33, so the library has hidden ones of its own. On these
 * machines the kernel's struct stat is glibc's. See also old-glibc.mk.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 33) && (defined(__x86_64__) || defined(__aarch64__))

int stat(const char *restrict path, struct stat *restrict status)
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

int fstat(int fd, struct stat *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

#endif
