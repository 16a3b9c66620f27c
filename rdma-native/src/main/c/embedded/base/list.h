/* An intrusive circular list. A zeroed node is on no list; a head needs list_init. */
#ifndef EMB_LIST_H
#define EMB_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove `item`, and no other node. */
#define LIST_EACH(item, head)                                                                      \
    for (struct node *item = (head)->next, *after = item->next; item != (head);                    \
         item = after, after = item->next)

struct node {
    struct node *next;
    struct node *previous;
};

static inline void list_init(struct node *head)
{
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct node *head)
{
    return head->next == head;
}

static inline bool is_listed(const struct node *node)
{
    return node->next != NULL;
}

static inline void list_append(struct node *head, struct node *node)
{
    node->next = head;
    node->previous = head->previous;
    head->previous->next = node;
    head->previous = node;
}

/* Does nothing to a node that is on no list. */
static inline void list_remove(struct node *node)
{
    if (!is_listed(node))
        return;
    node->previous->next = node->next;
    node->next->previous = node->previous;
    node->next = node->previous = NULL;
}

#endif
