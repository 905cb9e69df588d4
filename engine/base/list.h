/* The intrusive list. An item has a link for each list that it can be in at one time, so adding and
 * removing never allocate or fail. Zero is an empty list, and a list may be moved by assignment. */
#ifndef TARRY_ENGINE_BASE_LIST_H
#define TARRY_ENGINE_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct tarry__link {
    struct tarry__link *previous, *next;
} tarry__link;

typedef struct {
    tarry__link *first, *last;
} tarry__list;

static inline void *tarry__link_owner(const tarry__link *link, size_t offset) {
    return link ? (char *)link - offset : NULL;
}

/* The item of that type whose `member` is the link, or NULL for no link. */
#define TARRY__ITEM(link, type, member) ((type *)tarry__link_owner(link, offsetof(type, member)))

/* A loop over the items, whose body may remove, move or free the current one. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type and a declarator take none
#define TARRY__EACH(type, item, list, member)                                                      \
    for (type *item = TARRY__ITEM((list)->first, type, member), *item##_after = NULL;              \
         item && (item##_after = TARRY__ITEM(item->member.next, type, member), true);              \
         item = item##_after)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool tarry__list_is_empty(const tarry__list *list) {
    return !list->first;
}

/* Puts `link` behind `place`, or with NULL at the front. */
static inline void tarry__list_insert(tarry__list *list, tarry__link *place, tarry__link *link) {
    link->previous = place;
    link->next = place ? place->next : list->first;
    *(place ? &place->next : &list->first) = link;
    *(link->next ? &link->next->previous : &list->last) = link;
}

static inline void tarry__list_append(tarry__list *list, tarry__link *link) {
    *link = (tarry__link){.previous = list->last};
    if (link->previous)
        link->previous->next = link;
    else
        list->first = link;
    list->last = link;
}

static inline void tarry__list_remove(tarry__list *list, tarry__link *link) {
    tarry__link *previous = link->previous, *next = link->next;
    if (previous)
        previous->next = next;
    else
        list->first = next;
    if (next)
        next->previous = previous;
    else
        list->last = previous;
}

/* Removes the first link and gives it, or NULL. */
static inline tarry__link *tarry__list_take(tarry__list *list) {
    tarry__link *link = list->first;
    if (link) {
        list->first = link->next;
        *(link->next ? &link->next->previous : &list->last) = NULL;
    }
    return link;
}

/* Gives all the items as a list, and leaves this one empty. */
static inline tarry__list tarry__list_take_all(tarry__list *list) {
    tarry__list all = *list;
    *list = (tarry__list){0};
    return all;
}

/* Moves the items of `others` to the end. */
static inline void tarry__list_join(tarry__list *list, tarry__list others) {
    if (!others.first)
        return;
    others.first->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = others.first;
    list->last = others.last;
}

/* Removes a link if it is there, and tells whether it was. It searches the list. */
static inline bool tarry__list_discard(tarry__list *list, tarry__link *link) {
    for (const tarry__link *each = list->first; each; each = each->next) {
        if (each == link) {
            tarry__list_remove(list, link);
            return true;
        }
    }
    return false;
}

#endif
