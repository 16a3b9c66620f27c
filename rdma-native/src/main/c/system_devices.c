#include "system_devices.h"
#include "system_library.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

/*
 * librdmacm closes an unplugged device's context when the last list that holds it is freed. So a
 * list that brings a new context is kept for as long as this library is loaded.
 */
struct kept_list {
    struct ibv_context **contexts;
    struct kept_list *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept_list *kept;

int vf_system_prepare_fd(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0 ||
        fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        return -errno;
    return 0;
}

static bool is_kept(const struct ibv_context *context)
{
    for (struct kept_list *list = kept; list != NULL; list = list->next)
        for (struct ibv_context **each = list->contexts; *each != NULL; each++)
            if (*each == context)
                return true;
    return false;
}

/* Takes ownership of the list. */
static int keep_if_new(struct ibv_context **contexts)
{
    bool any_new = false;
    int result = 0;

    for (struct ibv_context **each = contexts; *each != NULL && result == 0; each++) {
        if (!is_kept(*each)) {
            any_new = true;
            result = vf_system_prepare_fd((*each)->async_fd);
        }
    }
    if (any_new && result == 0) {
        struct kept_list *list = malloc(sizeof *list);
        if (list != NULL) {
            *list = (struct kept_list){.contexts = contexts, .next = kept};
            kept = list;
            return 0;
        }
        result = -ENOMEM;
    }
    vf_rdma_core.rdma_free_devices(contexts);
    return result;
}

static int list_devices(struct ibv_context **contexts, int max)
{
    int count = 0;

    errno = 0;
    struct ibv_context **list = vf_rdma_core.rdma_get_devices(&count);
    if (list == NULL)
        return errno == ENODEV || errno == ENOSYS || errno == ENOENT ? 0 : -errno;

    int filled = 0;
    for (; filled < count && filled < max; filled++)
        contexts[filled] = list[filled];
    int result = keep_if_new(list);
    return result < 0 ? result : filled;
}

int vf_system_get_devices(struct ibv_context **contexts, int max)
{
    pthread_mutex_lock(&lock);
    int result = list_devices(contexts, max);
    pthread_mutex_unlock(&lock);
    return result;
}

void vf_system_adopt_device(struct ibv_context *context)
{
    if (context == NULL)
        return;
    pthread_mutex_lock(&lock);
    if (!is_kept(context)) {
        /* Listing fails when any other device cannot be opened, and this one must still work. */
        vf_system_prepare_fd(context->async_fd);
        list_devices(NULL, 0);
    }
    pthread_mutex_unlock(&lock);
}

void vf_system_forget_devices(void)
{
    pthread_mutex_lock(&lock);
    while (kept != NULL) {
        struct kept_list *list = kept;
        kept = list->next;
        vf_rdma_core.rdma_free_devices(list->contexts);
        free(list);
    }
    pthread_mutex_unlock(&lock);
}
