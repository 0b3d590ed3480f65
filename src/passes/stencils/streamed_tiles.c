// A GPU's time tile with three axes. A block that fitted the registers would be nearly all rim, so the planes pass
// through them one by one. Each sweep of the round is a stage, which lags behind the stages that it reads.
//
//     for i { load a[i + 1]; b[i - 1] = f(a[i - 2], a[i - 1], a[i]); c = g(b[i - 3], b[i - 2], b[i - 1]); store c }
//
// What a stage writes is a new version of its grid, whose last few planes stay in registers.
#include "passes/stencils/tile_cells.h"

typedef struct {
    uint32_t grid;
    int64_t lag, last_lag; // of its newest plane and of its oldest
    int64_t spoilt;        // so many of its first planes are wrong
    ir_nodes planes;       // the newest first
} version;

typedef struct {
    const sweep *sweep;
    uint32_t step;
    int64_t lag, spoilt;
    uint64_t first_byte;                              // of its shared memory
    uint32_t inputs[MOST_GRIDS], outputs[MOST_GRIDS]; // versions
} stage;

typedef struct {
    VEC(version) versions; // those that are loaded come first, by grid
    VEC(stage) stages;
    uint64_t shared_bytes; // for one trip
    const tile_round *round;
    ir_node *start, *end; // of the planes that are loaded
} stream;

// Until plan_stream ends, a loaded version has the lag of its first use. Other threads see a plane only in the trip
// after the one that made it.
static void add_stage(const time_tile *o, stream *all, stage *next) {
    arena *memory = o->c->function->memory;
    uint32_t grids = o->s->grids.count;
    next->lag = next->spoilt = 0;
    for (uint32_t grid = 0; grid < grids; grid++) next->inputs[grid] = next->outputs[grid];
    vec_each (a, &next->sweep->accesses) {
        const version *input = &all->versions.at[next->inputs[a->grid]];
        int64_t lag = next->inputs[a->grid] < grids ? 0 : input->lag + !is_level(o->s, a, 1);
        next->lag = larger(next->lag, lag + distance_towards(a, 0, UPPER));
        next->spoilt = larger(next->spoilt, input->spoilt + distance_towards(a, 0, LOWER));
    }
    vec_each (a, &next->sweep->accesses) {
        version *input = &all->versions.at[next->inputs[a->grid]];
        if (next->lag - a->distance[0].high < input->lag) input->lag = next->lag - a->distance[0].high;
        input->last_lag = larger(input->last_lag, next->lag - a->distance[0].low);
        if (a->node->op != IR_STORE || next->outputs[a->grid] != next->inputs[a->grid]) continue;
        next->outputs[a->grid] = all->versions.count;
        vec_push(memory, &all->versions, (version){a->grid, next->lag, next->lag, .spoilt = next->spoilt});
    }
    next->first_byte = all->shared_bytes;
    all->shared_bytes += bytes_shared_by(o, next->sweep);
    vec_push(memory, &all->stages, *next);
}

// A plane is loaded a trip before its first use, so that no stage waits for memory.
static stream plan_stream(const time_tile *o) {
    stream all = {0};
    stage next = {0};
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        next.outputs[grid] = grid;
        vec_push(o->c->function->memory, &all.versions, (version){grid, .lag = INT32_MAX});
    }
    for (next.step = 0; next.step < o->steps; next.step++) {
        vec_each (w, &o->s->sweeps) {
            next.sweep = w;
            add_stage(o, &all, &next);
        }
    }
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) all.versions.at[grid].lag--;
    return all;
}

uint32_t streamed_cell_bytes(const time_tile *o) {
    stream all = plan_stream(o);
    int64_t bytes = 0;
    vec_each (v, &all.versions)
        bytes += (v->last_lag - v->lag + 1) * larger(ir_scalar_bytes(o->s->grids.at[v->grid].type), 4);
    return (uint32_t)bytes;
}

// The trips take turns with two parts of shared memory, so that one barrier in each is enough.
uint64_t streamed_shared_bytes(const time_tile *o) {
    return 2 * plan_stream(o).shared_bytes;
}

// If `from` is NULL, the cells become 0.
static void copy_cells(time_tile *o, uint32_t grid, ir_node *to, ir_node *from) {
    ir_builder *b = o->r.b;
    ir_type type = o->s->grids.at[grid].type;
    for (uint32_t cell = 0; cell < o->cells; cell++) {
        ir_node *value = from ? ir_load(b, type, from, ir_i32(b, cell), NULL, 0) : ir_bits(b, type, 0);
        ir_store(b, to, ir_i32(b, cell), value, NULL, 0);
    }
}

// Makes the tile's position that of the plane so far behind the front, and returns that plane.
static ir_node *enter_plane(time_tile *o, ir_node *front, int64_t lag) {
    ir_node *plane = ir_with_int(o->r.b, IR_SUB, front, lag), *ring = o->s->ring[0];
    o->position[0] = ring ? turned(o->r.b, plane, ring, 0) : plane;
    return plane;
}

static void enter_stage(time_tile *o, const stream *all, const stage *own, ir_node *trip) {
    ir_builder *b = o->r.b;
    vec_each (a, &own->sweep->accesses) {
        const version *input = &all->versions.at[own->inputs[a->grid]];
        for (int64_t distance = a->distance[0].low; distance <= a->distance[0].high; distance++)
            plane_at(o, a->grid, distance)->cells = input->planes.at[own->lag - distance - input->lag];
    }
    ir_node *part = ir_with_int(b, IR_AND, trip, 1);
    locate_planes(o, own->sweep, scaled_sum(b, part, (int64_t)all->shared_bytes, ir_i32(b, (int64_t)own->first_byte)));
}

// A round that has fewer steps than the stream leaves out the last stages.
static void run_stage(time_tile *o, const stream *all, const stage *own, ir_node *trip) {
    ir_builder *b = o->r.b;
    enter_stage(o, all, own, trip);
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        o->grids[grid].cells = plane_at(o, grid, 0)->cells;
        if (own->outputs[grid] == own->inputs[grid]) continue;
        o->grids[grid].cells = all->versions.at[own->outputs[grid]].planes.at[0];
        copy_cells(o, grid, o->grids[grid].cells, plane_at(o, grid, 0)->cells);
    }
    ir_node *first = all->round->steps.at[0];
    ir_node *exists = ir_binary(b, IR_LT, ir_i32(b, own->step), ir_binary(b, IR_SUB, all->round->steps.at[1], first));
    enter_step(o->s, &o->r, ir_select(b, exists, ir_with_int(b, IR_ADD, first, own->step), first));
    // Stages with no branch overlap, which pays in a stream of several steps. But the compiler would sink the last one
    // into its stores, cell by cell.
    const sweep *w = own->sweep;
    bool is_border = !w->flat_grid && (!w->index[0] || !w->index[1] || !w->index[2]);
    bool branches = is_border || o->steps == 1 || own == &vec_last(&all->stages);
    ir_node *is_right = ir_binary(b, IR_LE, ir_i32(b, own->lag + own->spoilt), trip);
    sweep_cells(o, w, both(b, branches ? is_right : NULL, exists), branches);
}

// The trips before the first stage has anything to do would only load, and so are made all at once.
static void fill_planes(time_tile *o, stream *all, int64_t first_trip) {
    ir_builder *b = o->r.b;
    vec_each (v, &all->versions) {
        for (int64_t lag = v->lag; lag <= v->last_lag; lag++) {
            ir_node *cells =
                ir_allocate(b, IR_PRIVATE, (uint64_t)o->cells * ir_scalar_bytes(o->s->grids.at[v->grid].type));
            vec_push(b->memory, &v->planes, cells);
            enter_plane(o, all->start, lag + 1 - first_trip);
            if (v == &all->versions.at[v->grid] && lag < first_trip && lag < v->last_lag)
                load_cells(o, v->grid, cells);
            else
                copy_cells(o, v->grid, cells, NULL);
        }
    }
}

// The front is the plane that a stage with no lag works on.
static void make_trip(time_tile *o, const stream *all, ir_node *trip) {
    ir_builder *b = o->r.b;
    ir_node *front = index_sum(b, all->start, trip);
    vec_each (v, &all->versions) {
        for (uint32_t older = v->planes.count; older-- > 1;)
            copy_cells(o, v->grid, v->planes.at[older], v->planes.at[older - 1]);
        if (v != &all->versions.at[v->grid]) continue;
        enter_plane(o, ir_binary(b, IR_MIN, front, ir_with_int(b, IR_ADD, all->end, v->lag - 1)), v->lag);
        load_cells(o, v->grid, v->planes.at[0]);
    }
    vec_each (own, &all->stages) {
        enter_stage(o, all, own, trip);
        share_cells(o, own->sweep);
    }
    if (all->shared_bytes) ir_make(b, IR_BARRIER, IR_VOID, IR_NONE);
    vec_each (own, &all->stages) {
        enter_plane(o, front, own->lag);
        run_stage(o, all, own, trip);
    }
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        const version *last = &all->versions.at[vec_last(&all->stages).outputs[grid]];
        ir_node *is_kept =
            is_within(b, enter_plane(o, front, last->lag), all->round->planes.at[0], all->round->planes.at[1]);
        ir_node *branch =
            ir_open(b, IR_IF, IR_LIST(both(b, is_kept, o->grids[grid].is_temporary ? all->round->is_last : NULL)));
        store_cells(o, grid, last->planes.at[0], all->round->kept);
        ir_close(b, branch);
    }
}

void stream_planes(time_tile *o, const tile_round *round) {
    ir_builder *b = o->r.b;
    stream all = plan_stream(o);
    int64_t first_trip = INT32_MAX, last_lag = 0;
    vec_each (own, &all.stages) {
        if (own->lag + own->spoilt < first_trip) first_trip = own->lag + own->spoilt;
        last_lag = larger(last_lag, own->lag);
    }
    all.round = round;
    all.start = ir_with_int(b, IR_SUB, round->planes.at[0], o->rims[o->steps][0][LOWER]);
    all.end = ir_with_int(b, IR_ADD, round->planes.at[1], o->rims[o->steps][0][UPPER]);
    fill_planes(o, &all, first_trip);
    ir_node *trips = ir_with_int(b, IR_ADD, ir_binary(b, IR_SUB, round->planes.at[1], all.start), last_lag);
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, first_trip), trips));
    loop->imm = 1;
    make_trip(o, &all, ir_region_param(loop, 0));
    ir_close(b, loop);
}
