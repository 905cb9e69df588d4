/* What a step means. The engine's memory and the replay's go through the same functions. */
#include "tests/stress/program.h"

const char *step_name(const step *self) {
    static const char *const names[] = {"task",     "copy",  "subtract-into", "write",
                                        "subtract", "clone", "read",          "mapping",
                                        "recovery", "wait",  "wait_all",      "cancel"};
    return names[self->kind];
}

void operand_release(operand *self) {
    tarry_array_release(self->array);
    tarry_var_release(self->var);
    self->array = NULL;
    self->var = NULL;
}

region step_region(const step *self, size_t index) {
    const operand *own = &self->operands[index];
    for (const operand *each = self->operands; each < self->operands + self->operand_count;
         each++) {
        if (each->cell == own->cell && each->region.partition != own->region.partition)
            return WHOLE;
    }
    return own->region;
}

static tarry_access effective_access(const operand *self, region claimed) {
    int64_t length =
        quarter_start(self->cell, claimed.end) - quarter_start(self->cell, claimed.first);
    bool covers = self->count == length && self->region.partition == claimed.partition &&
                  (claimed.partition || !self->cell->partial);
    return self->access == TARRY_OVERWRITE && !covers ? TARRY_WRITE : self->access;
}

tarry_access step_claim(const step *self, size_t index) {
    region claimed = step_region(self, index);
    tarry_access access = effective_access(&self->operands[index], claimed);
    for (size_t i = 0; i < self->operand_count; i++) {
        if (self->operands[i].cell != self->operands[index].cell ||
            step_region(self, i).first != claimed.first)
            continue;
        if (i < index)
            return 0;
        if (effective_access(&self->operands[i], claimed) != access)
            access = TARRY_WRITE;
    }
    return access;
}

uint64_t step_compute(const step *self, const elements *data) {
    uint64_t digest = self->salt;
    for (size_t i = 0; i < self->operand_count && !self->has_incoming; i++) {
        const operand *each = &self->operands[i];
        for (int64_t k = 0; each->access != TARRY_OVERWRITE && k < each->count; k++)
            digest = mix(digest, data[i].first[k * data[i].stride]);
    }
    for (size_t i = 0; i < self->operand_count; i++) {
        const operand *each = &self->operands[i];
        bool writes =
            self->has_incoming ? each->access == TARRY_OVERWRITE : each->access != TARRY_READ;
        for (int64_t k = 0; writes && k < each->count; k++)
            data[i].first[k * data[i].stride] = mix(digest + i, (uint64_t)k);
    }
    return digest;
}
