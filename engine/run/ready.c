#include "engine/run/ready.h"

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static bool precedes(const tarry__ready *ready, const tarry_task *a, const tarry_task *b) {
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (!ready->shuffle)
        return a->sequence < b->sequence;
    uint64_t offset = mix(ready->shuffle);
    return mix(a->sequence + offset) < mix(b->sequence + offset);
}

/* Joins two heaps, of which the first may be empty. In a heap, `next` links siblings. */
static tarry_task *meld(const tarry__ready *ready, tarry_task *a, tarry_task *b) {
    if (!a)
        return b;
    tarry_task *root = precedes(ready, a, b) ? a : b;
    tarry_task *other = root == a ? b : a;
    other->next = root->child;
    root->child = other;
    return root;
}

/* Joins a list of heaps: first in pairs, then from the last pair back. */
static tarry_task *meld_all(const tarry__ready *ready, tarry_task *siblings) {
    tarry_task *pairs = NULL;
    while (siblings) {
        tarry_task *first = siblings;
        tarry_task *second = first->next;
        siblings = second ? second->next : NULL;
        tarry_task *pair = meld(ready, second, first);
        pair->next = pairs;
        pairs = pair;
    }
    tarry_task *heap = NULL;
    for (tarry_task *next; pairs; pairs = next) {
        next = pairs->next;
        heap = meld(ready, heap, pairs);
    }
    return heap;
}

void tarry__ready_add(tarry__ready *ready, tarry_task *task) {
    if (ready->head && precedes(ready, task, ready->tail)) {
        task->child = NULL;
        ready->heap = meld(ready, ready->heap, task);
        return;
    }
    task->next = NULL;
    *(ready->head ? &ready->tail->next : &ready->head) = task;
    ready->tail = task;
}

tarry_task *tarry__ready_take(tarry__ready *ready) {
    tarry_task *task = ready->head;
    if (ready->heap && (!task || precedes(ready, ready->heap, task))) {
        task = ready->heap;
        ready->heap = meld_all(ready, task->child);
    } else if (task) {
        ready->head = task->next;
    }
    return task;
}
