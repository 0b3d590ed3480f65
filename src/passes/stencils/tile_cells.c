// Runs a sweep on the cells of a GPU's time tile, and moves them to and from memory. A neighbour in the thread's own
// rows is in a register, and any other comes through shared memory.
#include "passes/stencils/tile_cells.h"

bool is_level(const stencil *s, const grid_access *a, uint32_t first_axis) {
    for (uint32_t axis = first_axis; axis < s->axes; axis++)
        if (a->distance[axis].low || a->distance[axis].high) return false;
    return true;
}

static range planes_reached(const time_tile *o, const grid_access *a) {
    return o->row_axis ? a->distance[0] : (range){0, 0};
}

static bool is_in_own_column(const time_tile *o, const grid_access *a) {
    return a->distance[o->row_axis].low == a->distance[o->row_axis].high && is_level(o->s, a, o->row_axis + 1);
}

static bool reads_plane(const time_tile *o, const grid_access *a, uint32_t grid, int64_t plane) {
    range planes = planes_reached(o, a);
    return a->grid == grid && a->node->op == IR_LOAD && planes.low <= plane && plane <= planes.high;
}

// Whether a load of the sweep finds this cell of another thread in shared memory.
static bool is_shared(const time_tile *o, const sweep *w, uint32_t grid, int64_t plane, uint32_t cell) {
    vec_each (a, &w->accesses) {
        int64_t reader = cell - a->distance[o->row_axis].low;
        if (reads_plane(o, a, grid, plane) &&
            (!is_in_own_column(o, a) || (o->threads[o->row_axis] > 1 && (reader < 0 || reader >= o->cells))))
            return true;
    }
    return false;
}

static uint64_t plane_bytes(const time_tile *o, const sweep *w, uint32_t grid, int64_t plane) {
    uint64_t elements = ((uint64_t)o->side[o->row_axis] * o->pitch[o->row_axis]) + (2 * (uint64_t)o->padding);
    for (uint32_t cell = 0; cell < o->cells; cell++)
        if (is_shared(o, w, grid, plane, cell))
            return ((elements * ir_scalar_bytes(o->s->grids.at[grid].type)) + 63) / 64 * 64;
    return 0;
}

uint64_t bytes_shared_by(const time_tile *o, const sweep *w) {
    uint64_t bytes = 0;
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++)
        for (int64_t plane = -FARTHEST_NEIGHBOUR; plane <= FARTHEST_NEIGHBOUR; plane++)
            bytes += plane_bytes(o, w, grid, plane);
    return bytes;
}

static ir_node *cell_value(time_tile *o, uint32_t grid, ir_node *cells, uint32_t cell) {
    return ir_load(o->r.b, o->s->grids.at[grid].type, cells, ir_i32(o->r.b, cell), NULL, 0);
}

ir_node *is_within(ir_builder *b, ir_node *x, ir_node *from, ir_node *below) {
    return ir_binary(b, IR_ULT, ir_binary(b, IR_SUB, x, from), ir_binary(b, IR_SUB, below, from));
}

// Whether the thread's column lies in the box. has_row asks the same of one cell's row.
static ir_node *has_column(time_tile *o, ir_node *const at[MOST_AXES], const box *area) {
    ir_node *all = ir_bool(o->r.b, true);
    for (uint32_t axis = 0; axis < o->s->axes; axis++)
        if (axis != o->row_axis && at[axis])
            all = both(o->r.b, all, is_within(o->r.b, at[axis], area->from[axis], area->below[axis]));
    return all;
}

static ir_node *has_row(time_tile *o, ir_node *first, const box *area, uint32_t cell) {
    ir_builder *b = o->r.b;
    ir_node *from = area->from[o->row_axis], *row = ir_with_int(b, IR_ADD, ir_binary(b, IR_SUB, first, from), cell);
    return ir_binary(b, IR_ULT, row, ir_binary(b, IR_SUB, area->below[o->row_axis], from));
}

ir_node *turned(ir_builder *b, ir_node *x, ir_node *ring, int64_t low) {
    ir_node *is_beyond = ir_binary(b, IR_LE, ir_with_int(b, IR_ADD, ring, low), x);
    return ir_select(b, ir_with_int(b, IR_LT, x, low), ir_binary(b, IR_ADD, x, ring),
                     ir_select(b, is_beyond, ir_binary(b, IR_SUB, x, ring), x));
}

static ir_node *row_of(time_tile *o, uint32_t cell) {
    ir_builder *b = o->r.b;
    ir_node *row = ir_with_int(b, IR_ADD, o->position[o->row_axis], cell), *ring = o->s->ring[o->row_axis];
    return ring ? ir_select(b, ir_binary(b, IR_LT, row, ring), row, ir_binary(b, IR_SUB, row, ring)) : row;
}

static ir_node *runs_row(time_tile *o, const sweep *w, uint32_t cell) {
    const box *area = &w->positions;
    return o->s->ring[o->row_axis] ? has_row(o, row_of(o, cell), area, 0)
                                   : has_row(o, o->position[o->row_axis], area, cell);
}

// What must be added to the access's offset to give its distance, where that is not always the same.
static ir_node *moving_distance(time_tile *o, const grid_access *a, uint32_t axis) {
    ir_builder *b = o->r.b;
    ir_node *apart = build_polynomial(&o->s->symbols, &o->r, &a->at[axis].moving);
    if (o->sweep->index[axis]) apart = ir_binary(b, IR_SUB, apart, ir_mapped(&o->r, o->sweep->index[axis]));
    return o->sweep->wraps[axis] ? turned(b, apart, o->s->ring[axis], a->distance[axis].low - a->offset[axis]) : apart;
}

static ir_node *neighbour_in_plane(time_tile *o, const grid_access *a, int64_t distance) {
    ir_builder *b = o->r.b;
    const tile_plane *plane = plane_at(o, a->grid, distance);
    int64_t cell = o->cell + a->distance[o->row_axis].low, offset = (int64_t)o->cell * o->pitch[o->row_axis];
    if (is_in_own_column(o, a)) {
        if (cell == o->cell && !distance) return cell_value(o, a->grid, o->grids[a->grid].cells, o->cell);
        if (cell >= 0 && cell < o->cells) return plane->before[cell];
        if (o->threads[o->row_axis] == 1) return ir_bits(b, a->node->type, 0);
    }
    ir_node *place = plane->place;
    for (uint32_t axis = o->row_axis; axis < o->s->axes; axis++) {
        bool is_known = a->distance[axis].low == a->distance[axis].high;
        offset += (is_known ? a->distance[axis].low : a->offset[axis]) * o->pitch[axis];
        if (!is_known) place = scaled_sum(b, moving_distance(o, a, axis), o->pitch[axis], place);
    }
    return ir_load(b, a->node->type, o->shared, index_sum(b, place, ir_i32(b, offset)), NULL, 0);
}

static ir_node *neighbour(time_tile *o, const grid_access *a) {
    ir_builder *b = o->r.b;
    range planes = planes_reached(o, a);
    ir_node *value = neighbour_in_plane(o, a, planes.low);
    for (int64_t distance = planes.low + 1; distance <= planes.high; distance++) {
        ir_node *is_meant = ir_with_int(b, IR_EQ, moving_distance(o, a, 0), distance - a->offset[0]);
        value = ir_select(b, is_meant, neighbour_in_plane(o, a, distance), value);
    }
    return value;
}

static bool redirect(ir_rewriter *r, ir_node *node) {
    time_tile *o = (time_tile *)r;
    const grid_access *a = is_access(node) ? access_at(o->sweep, node) : NULL;
    if (!a) return false;
    if (node->op == IR_LOAD) {
        ir_map(r, node, neighbour(o, a));
        return true;
    }
    ir_node *cells = o->grids[a->grid].cells;
    ir_node *value = ir_select(r->b, o->runs, ir_mapped(r, ir_arg(node, 2)), cell_value(o, a->grid, cells, o->cell));
    ir_store(r->b, cells, ir_i32(r->b, o->cell), value, NULL, 0);
    return true;
}

void locate_planes(time_tile *o, const sweep *w, ir_node *first_byte) {
    ir_builder *b = o->r.b;
    int64_t taken = 0;
    b->site = w->nest->site;
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        int64_t size = ir_scalar_bytes(o->s->grids.at[grid].type);
        ir_node *first = index_sum(b, o->place, quotient(b, first_byte, ir_i32(b, size)));
        for (int64_t distance = -FARTHEST_NEIGHBOUR; distance <= FARTHEST_NEIGHBOUR; distance++) {
            tile_plane *plane = plane_at(o, grid, distance);
            bool is_read = false;
            vec_each (a, &w->accesses) is_read |= reads_plane(o, a, grid, distance);
            if (!is_read) continue;
            plane->place = index_sum(b, first, ir_i32(b, (taken / size) + o->padding));
            taken += (int64_t)plane_bytes(o, w, grid, distance);
            for (uint32_t cell = 0; cell < o->cells; cell++)
                plane->before[cell] = cell_value(o, grid, plane->cells, cell);
        }
    }
}

void share_cells(time_tile *o, const sweep *w) {
    ir_builder *b = o->r.b;
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        for (int64_t distance = -FARTHEST_NEIGHBOUR; distance <= FARTHEST_NEIGHBOUR; distance++) {
            const tile_plane *plane = plane_at(o, grid, distance);
            for (uint32_t cell = 0; cell < o->cells; cell++) {
                if (!is_shared(o, w, grid, distance, cell)) continue;
                ir_node *place = index_sum(b, plane->place, ir_i32(b, (int64_t)cell * o->pitch[o->row_axis]));
                ir_store(b, o->shared, place, plane->before[cell], NULL, 0);
            }
        }
    }
}

// A cell outside the sweep's box runs as the nearest one inside, so that there are no branches, and keeps its value.
void sweep_cells(time_tile *o, const sweep *w, ir_node *is_wanted, bool branches) {
    ir_builder *b = o->r.b;
    const box *area = &w->positions;
    uint32_t rows = o->row_axis;
    ir_node *has_work = both(b, is_wanted, has_column(o, o->position, area)), *branch = NULL;
    if (branches) {
        ir_node *first = ir_with_int(b, IR_SUB, area->from[rows], o->cells - 1);
        ir_node *has_rows = o->s->ring[rows] ? NULL : is_within(b, o->position[rows], first, area->below[rows]);
        branch = ir_open(b, IR_IF, IR_LIST(both(b, has_rows, has_work)));
    }
    o->sweep = w;
    for (o->cell = 0; o->cell < o->cells; o->cell++) {
        ir_node *position[MOST_AXES] = {0};
        for (uint32_t axis = 0; axis < o->s->axes; axis++) {
            position[axis] = axis == rows ? row_of(o, o->cell) : o->position[axis];
            if (branches && axis != rows) continue;
            position[axis] = ir_binary(b, IR_MAX, position[axis], area->from[axis]);
            position[axis] = ir_binary(b, IR_MIN, position[axis], ir_with_int(b, IR_SUB, area->below[axis], 1));
        }
        o->runs = both(b, branches ? NULL : has_work, runs_row(o, w, o->cell));
        enter_position(o->s, w, &o->r, position);
        o->r.hook = redirect;
        ir_each_node (node, w->body) ir_rewrite_node(&o->r, node);
        o->r.hook = NULL;
    }
    if (branch) ir_close(b, branch);
}

static ir_node *is_written(time_tile *o, uint32_t grid, uint32_t cell) {
    ir_builder *b = o->r.b;
    ir_node *any = ir_bool(b, false);
    vec_each (w, &o->s->sweeps)
        if (sweep_touches(w, grid, IR_STORE))
            any = ir_binary(b, IR_OR, any, both(b, has_column(o, o->position, &w->positions), runs_row(o, w, cell)));
    return any;
}

// Whether the grid has such a coordinate. Along the first axis, its length decides.
static ir_node *is_on_axis(time_tile *o, const grid_array *array, uint32_t axis, ir_node *coordinate) {
    if (!axis) return NULL;
    polynomial extent = axis_extent(&array->shape, axis);
    return ir_binary(o->r.b, IR_ULT, coordinate, build_polynomial(&o->s->symbols, &o->r, &extent));
}

// The part of a cell's subscript that is the same in all planes. `exists` is narrowed to cells that the plane has.
static ir_node *place_in_plane(time_tile *o, const grid_array *array, uint32_t cell, ir_node **exists) {
    ir_builder *b = o->r.b;
    ir_node *place = ir_i32(b, 0);
    for (uint32_t axis = o->s->axes; axis-- > o->row_axis;) {
        ir_node *own = axis == o->row_axis ? row_of(o, cell) : o->position[axis];
        place = ir_binary(b, IR_ADD, place, ir_binary(b, IR_MUL, own, grid_stride(o->s, array, &o->r, axis)));
        *exists = both(b, *exists, is_on_axis(o, array, axis, own));
    }
    return place;
}

static ir_node *plus_plane(time_tile *o, const grid_array *array, ir_node *place) {
    ir_builder *b = o->r.b;
    if (!o->row_axis) return place;
    return ir_binary(b, IR_ADD, place, ir_binary(b, IR_MUL, o->position[0], grid_stride(o->s, array, &o->r, 0)));
}

// A cell whose value is never used gets the last element, which is quicker than a mask.
void load_cells(time_tile *o, uint32_t number, ir_node *cells) {
    ir_builder *b = o->r.b;
    const grid_array *array = &o->s->grids.at[number];
    const tiled_grid *grid = &o->grids[number];
    ir_node *last = ir_with_int(b, IR_SUB, grid->length, 1);
    for (uint32_t cell = 0; cell < o->cells; cell++) {
        ir_node *exists = NULL, *place = plus_plane(o, array, place_in_plane(o, array, cell, &exists));
        place = ir_select(b, ir_binary(b, IR_ULT, place, last), place, last);
        if (grid->is_temporary) place = ir_select(b, is_written(o, number, cell), last, place);
        ir_store(b, cells, ir_i32(b, cell), ir_load(b, array->type, grid->source, place, NULL, 0), NULL, 0);
    }
}

// A cell that is not to be stored gets a place beyond the grid, so that each plane needs only one test.
void store_cells(time_tile *o, uint32_t number, ir_node *cells, const box *kept) {
    ir_builder *b = o->r.b;
    const grid_array *array = &o->s->grids.at[number];
    const tiled_grid *grid = &o->grids[number];
    ir_node *exists = NULL, *first = to_i64(b, plus_plane(o, array, place_in_plane(o, array, 0, &exists)));
    ir_node *stride = to_i64(b, grid_stride(o->s, array, &o->r, o->row_axis));
    for (uint32_t cell = 0; cell < o->cells; cell++) {
        ir_node *is_kept = both(b, has_column(o, o->local, kept), has_row(o, o->local[o->row_axis], kept, cell));
        ir_node *place = place_in_plane(o, array, cell, &is_kept);
        place = plus_plane(o, array, ir_select(b, is_kept, place, ir_i32(b, INT32_MIN)));
        ir_node *moves = ir_binary(b, IR_ULT, place, grid->length);
        if (grid->is_temporary) moves = both(b, moves, is_written(o, number, cell));
        // In 64 bits, each address is one sum away from the last.
        if (!o->s->ring[o->row_axis]) place = scaled_sum(b, stride, cell, first);
        ir_store(b, grid->target, place, cell_value(o, number, cells, cell), moves, 0);
    }
}
