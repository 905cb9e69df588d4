/* The list and the heap of ready tasks. */
#include "engine/run/ready.h"

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static bool precedes(const tarry__ready *ready, const tarry_task *a, const tarry_task *b) {
    if (a->priority != b->priority && !ready->ignores_priority)
        return a->priority > b->priority;
    if (!ready->shuffle)
        return a->sequence < b->sequence;
    uint64_t offset = mix(ready->shuffle);
    return mix(a->sequence + offset) < mix(b->sequence + offset);
}

/* Joins two heaps, of which the first may be empty. */
static tarry_task *meld(const tarry__ready *ready, tarry_task *a, tarry_task *b) {
    if (!a)
        return b;
    tarry_task *root = precedes(ready, a, b) ? a : b;
    tarry_task *other = root == a ? b : a;
    other->sibling = root->child;
    root->child = other;
    return root;
}

/* Joins a list of heaps: first in pairs, then from the last pair back. */
static tarry_task *meld_all(const tarry__ready *ready, tarry_task *siblings) {
    tarry_task *pairs = NULL;
    while (siblings) {
        tarry_task *first = siblings;
        tarry_task *second = first->sibling;
        siblings = second ? second->sibling : NULL;
        tarry_task *pair = meld(ready, second, first);
        pair->sibling = pairs;
        pairs = pair;
    }
    tarry_task *heap = NULL;
    for (tarry_task *next; pairs; pairs = next) {
        next = pairs->sibling;
        heap = meld(ready, heap, pairs);
    }
    return heap;
}

/* The list's last task may be far younger than those that come, as the backlog's stand-in is. So a
 * task may also go just before it. */
void tarry__ready_add(tarry__ready *ready, tarry_task *task) {
    tarry__link *place = ready->in_order.last;
    for (int tries = 0; tries < 2; tries++, place = place->previous) {
        if (!place || !precedes(ready, task, tarry__task_at(place))) {
            tarry__list_insert(&ready->in_order, place, &task->link);
            return;
        }
    }
    task->child = NULL;
    ready->heap = meld(ready, ready->heap, task);
}

tarry_task *tarry__ready_take(tarry__ready *ready) {
    const tarry_task *first = tarry__task_at(ready->in_order.first);
    tarry_task *root = ready->heap;
    if (!root || (first && !precedes(ready, root, first)))
        return tarry__task_at(tarry__list_take(&ready->in_order));
    ready->heap = meld_all(ready, root->child);
    return root;
}

static uint64_t threshold_of(const tarry_task *task) {
    return !task || task->priority < 0 ? UINT64_MAX : task->priority == 0 ? task->sequence : 0;
}

uint64_t tarry__ready_threshold(const tarry__ready *ready) {
    uint64_t listed = threshold_of(tarry__task_at(ready->in_order.first));
    uint64_t heaped = threshold_of(ready->heap);
    return ready->shuffle ? 0 : listed < heaped ? listed : heaped;
}
