#include "embedded/cm/cm.h"

#include <fcntl.h>
#include <unistd.h>

enum { ACCEPT_PAUSE_MS = 100 };

int emb_spare_reserve(struct id *id)
{
    if (id->spare < 0)
        id->spare = fcntl(id->socket.fd, F_DUPFD_CLOEXEC, 0);
    return id->spare < 0 ? -errno : 0;
}

bool emb_spare_release(struct id *id)
{
    if (id->spare < 0)
        return false;
    close(id->spare);
    id->spare = -1;
    return true;
}

static void resume(struct id *listener)
{
    emb_timer_stop(&listener->timer);
    emb_spare_renew(listener);
    emb_source_expect(&listener->socket, EPOLLIN);
}

static void end_pause(struct timer *timer)
{
    resume(OWNER(timer, struct id, timer));
}

void emb_listener_pause(struct id *listener)
{
    emb_source_expect(&listener->socket, 0);
    emb_timer_start(&listener->timer, ACCEPT_PAUSE_MS, end_pause);
}

void emb_spare_hand_over(struct id *listener, struct id *spare_user)
{
    emb_listener_pause(listener);
    listener->spare_user = spare_user;
    if (spare_user)
        spare_user->spare_owner = listener;
    else
        emb_spare_reserve(listener);
}

void emb_spare_renew(struct id *listener)
{
    if (!listener->spare_user)
        emb_spare_reserve(listener);
}

/* The socket is replaced and not closed, so that no other thread can take its number. */
static void give_back(struct id *spare_user, struct id *listener)
{
    int fd = emb_source_withdraw(&spare_user->socket);
    listener->spare = dup3(listener->socket.fd, fd, O_CLOEXEC);
    if (listener->spare < 0)
        close(fd);
    listener->spare_user = spare_user->spare_owner = NULL;
    resume(listener);
}

void emb_spare_on_close(struct id *id)
{
    if (id->spare_owner)
        give_back(id, id->spare_owner);
    if (id->spare_user)
        id->spare_user->spare_owner = NULL;
    id->spare_user = NULL;
    emb_spare_release(id);
}
