#include "embedded/queue/revoke.h"

#include "embedded/memory/registration.h"
#include "embedded/queue/engine.h"

static void hide(const struct grant *grant)
{
    emb_key_hide(&grant->entry);
    emb_engines_quiesce();
}

int emb_dereg_mr(struct ibv_mr *mr)
{
    struct region *region = (struct region *)mr;
    if (region->windows)
        return -EBUSY;
    hide(&region->grant);
    if (region->windows) {
        /* A bind was under way. */
        emb_key_show(&region->grant.entry);
        return -EBUSY;
    }
    emb_key_release();
    pd_of(mr->pd)->users--;
    emb_object_free(region);
    return 0;
}

int emb_dealloc_mw(struct ibv_mw *mw)
{
    struct window *window = (struct window *)mw;
    hide(&window->grant);
    emb_key_release();
    if (window->grant.bound_to)
        window->region->windows--;
    pd_of(mw->pd)->users--;
    emb_object_free(window);
    return 0;
}
