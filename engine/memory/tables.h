/* A cache of the tables that kernels compute from sizes alone, such as the roots of a Fourier
 * transform. It keeps those that were used last, within a limit on their bytes. Every function is
 * thread-safe, and none waits for a table: threads that miss one together each make their own. */
#ifndef TARRY_ENGINE_MEMORY_TABLES_H
#define TARRY_ENGINE_MEMORY_TABLES_H

#include "engine/base/list.h"
#include "engine/base/lock.h"
#include "engine/memory/storage.h"

/* Its owner sets the first two fields, and zeroes the rest. */
typedef struct {
    tarry__storage *storage;
    uint64_t limit;

    tarry__lock lock;
    size_t count;
    atomic_uint_fast64_t bytes;
    tarry__list by_use; /* from the latest */
} tarry__table_cache;

typedef struct {
    const void *form; /* tells kernels apart */
    int64_t length, variant;
} tarry__table_key;

typedef struct {
    tarry__allocation allocation;
    tarry__table_key key;
    tarry__link by_use;
    atomic_size_t references;
} tarry__cached_table;

/* These two give a reference, or NULL. A new table is not filled in, and nobody else can find it.
 */
tarry__cached_table *tarry__table_find(tarry__table_cache *cache, const tarry__table_key *key);
tarry__cached_table *tarry__table_create(tarry__table_cache *cache, const tarry__table_key *key,
                                         size_t size);

/* For a new table, once it is whole. It never changes again. */
void tarry__table_publish(tarry__table_cache *cache, tarry__cached_table *table);

/* Accepts NULL. */
void tarry__table_release(tarry__table_cache *cache, tarry__cached_table *table);

/* Forgets them all. One that is in use goes with its last reference. */
void tarry__tables_trim(tarry__table_cache *cache);

#endif
