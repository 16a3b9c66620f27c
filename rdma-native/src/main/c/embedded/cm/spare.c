#include "embedded/cm/cm.h"

#include <fcntl.h>
#include <unistd.h>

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

void emb_spare_lend(struct id *listener, struct id *borrower)
{
    emb_listener_pause(listener);
    listener->borrower = borrower;
    if (borrower)
        borrower->lender = listener;
    else
        emb_spare_reserve(listener);
}

void emb_spare_renew(struct id *listener)
{
    if (!listener->borrower)
        emb_spare_reserve(listener);
}

/* The socket is replaced and not closed, so that no other thread can take its number. */
static void give_back(struct id *borrower, struct id *listener)
{
    int fd = emb_source_withdraw(&borrower->socket);
    listener->spare = dup3(listener->socket.fd, fd, O_CLOEXEC);
    if (listener->spare < 0)
        close(fd);
    listener->borrower = borrower->lender = NULL;
    emb_listener_resume(listener);
}

void emb_spare_settle(struct id *id)
{
    if (id->lender)
        give_back(id, id->lender);
    if (id->borrower)
        id->borrower->lender = NULL;
    id->borrower = NULL;
    emb_spare_release(id);
}
