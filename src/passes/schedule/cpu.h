// What the schedules of devices that run ranges share.
#pragma once

#include "passes/schedule/generator.h"

// A loop over the rows that a range of units touches. `first` and `below` count from the row's start, and may reach
// past either end of it.
typedef struct {
    ir_node *loop;
    ir_node *row, *first, *below; // i64
} unit_row;

unit_row open_unit_rows(ir_builder *b, ir_node *first, ir_node *below, ir_node *units_in_row);
// The i32 `unit * size`, kept within 0 and `count`.
ir_node *index_of_unit(ir_builder *b, ir_node *unit, uint32_t size, ir_node *count);

// As unit_takes, for a CPU, which splits no factor into parts but may change the sign of the rows' bytes.
bool cpu_unit_takes(const ir_unit *unit, const product_nest *products);
