/* The list has a reference to each of its tables. Memory is freed outside the lock. */
#include "engine/memory/tables.h"

#include <stdlib.h>

#include "engine/base/error.h"

enum {
    MOST_TABLES = 64
};

static tarry__cached_table *look_up(const tarry__table_cache *cache, const tarry__table_key *key) {
    TARRY__EACH (tarry__cached_table, table, &cache->by_use, by_use) {
        if (table->key.length == key->length && table->key.variant == key->variant &&
            table->key.form == key->form)
            return table;
    }
    return NULL;
}

static void put_first(tarry__table_cache *cache, tarry__cached_table *table) {
    tarry__list_insert(&cache->by_use, NULL, &table->by_use);
    atomic_fetch_add_explicit(&table->references, 1, memory_order_relaxed);
}

tarry__cached_table *tarry__table_find(tarry__table_cache *cache, const tarry__table_key *key) {
    tarry__lock_acquire(&cache->lock);
    tarry__cached_table *table = look_up(cache, key);
    if (table) {
        tarry__list_remove(&cache->by_use, &table->by_use);
        put_first(cache, table);
    }
    tarry__lock_release(&cache->lock);
    return table;
}

tarry__cached_table *tarry__table_create(tarry__table_cache *cache, const tarry__table_key *key,
                                         size_t size) {
    tarry__cached_table *table = size <= cache->limit ? malloc(sizeof *table) : NULL;
    if (!table)
        return NULL;
    *table = (tarry__cached_table){.key = *key, .references = 1};
    tarry_error *error = tarry__storage_allocate(cache->storage, size, false, &table->allocation);
    if (!error)
        return table;
    tarry_error_release(error);
    free(table);
    return NULL;
}

void tarry__table_release(tarry__table_cache *cache, tarry__cached_table *table) {
    if (table && tarry__drop_reference(&table->references)) {
        tarry__storage_free(cache->storage, &table->allocation);
        free(table);
    }
}

/* First drops the idlest tables, down to the limit and to `most` of them. */
static void unlock(tarry__table_cache *cache, size_t most) {
    tarry__list dropped = {0};
    for (; cache->count > most || atomic_load(&cache->bytes) > cache->limit; cache->count--) {
        tarry__cached_table *idlest = TARRY__ITEM(cache->by_use.last, tarry__cached_table, by_use);
        tarry__list_remove(&cache->by_use, &idlest->by_use);
        tarry__list_append(&dropped, &idlest->by_use);
        atomic_fetch_sub(&cache->bytes, idlest->allocation.size);
    }
    tarry__lock_release(&cache->lock);
    TARRY__EACH (tarry__cached_table, table, &dropped, by_use)
        tarry__table_release(cache, table);
}

void tarry__table_publish(tarry__table_cache *cache, tarry__cached_table *table) {
    tarry__lock_acquire(&cache->lock);
    if (!look_up(cache, &table->key)) {
        put_first(cache, table);
        cache->count++;
        atomic_fetch_add(&cache->bytes, table->allocation.size);
    }
    unlock(cache, MOST_TABLES);
}

void tarry__tables_trim(tarry__table_cache *cache) {
    tarry__lock_acquire(&cache->lock);
    unlock(cache, 0);
}
