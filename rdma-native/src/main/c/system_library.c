#include "system_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

struct vf_system_library vf_rdma_core;

/* A copy, because dlerror's text belongs to one thread and lasts until its next loader call. */
static char failure[512];

static bool found(const void *result)
{
    if (result == NULL) {
        const char *text = dlerror();
        snprintf(failure, sizeof failure, "%s", text != NULL ? text : "the loader gave no reason");
    }
    return result != NULL;
}

#define RESOLVE(name, version)                                                                     \
    if (!found(vf_rdma_core.name = dlvsym(library, #name, version)))                               \
        return;

/* Neither library is ever closed: device contexts point into them for the life of the process. */
static void load(void)
{
    void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!found(library))
        return;
    VF_IBVERBS_SYMBOLS(RESOLVE)

    library = dlopen("librdmacm.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!found(library))
        return;
    VF_RDMACM_SYMBOLS(RESOLVE)
}

const char *vf_system_library_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return failure[0] != '\0' ? failure : NULL;
}
