#include "runtime/observe/explain.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/counts.h"
#include "runtime/heap.h"
#include "runtime/warnings.h"

static const ir_site *user_site(const ir_site *site) {
    static const char *const libraries[] = {"uk.ac.manchester.tornado.api.", "gyre.internal.", "java.", "jdk."};
    for (size_t i = 0; site && site->caller && i < COUNT_OF(libraries); i++)
        if (strncmp(site->class_name, libraries[i], strlen(libraries[i])) == 0) return user_site(site->caller);
    return site;
}

const char *source_line(arena *memory, const ir_site *site) {
    site = user_site(site);
    return site ? arena_format(memory, "%s:%d", site->file ? site->file : site->class_name, site->line) : "the task";
}

typedef struct {
    const ir_site *site;
    const char *message;
    uint32_t position;
} note;
typedef VEC(note) notes;

static int by_line(const void *first, const void *second) {
    const note *x = first, *y = second;
    int by_class = strcmp(x->site ? x->site->class_name : "", y->site ? y->site->class_name : "");
    if (by_class) return by_class;
    return x->site && y->site && x->site->line != y->site->line ? x->site->line - y->site->line
                                                                : (int)x->position - (int)y->position;
}

static void add_note(arena *memory, notes *all, const ir_site *site, const char *message) {
    site = user_site(site);
    vec_each (each, all)
        if (!strcmp(each->message, message) && !strcmp(source_line(memory, each->site), source_line(memory, site)))
            return;
    vec_push(memory, all, (note){site, message, all->count});
}

static void note_parallel_loops(arena *memory, notes *all, const ir_function *function) {
    ir_nodes nodes = ir_all_nodes(memory, function->body);
    ir_each_node (node, nodes) {
        if (node->op == IR_GROUPS) add_note(memory, all, node->site, "runs once for each work-item of its grid");
        if (parallel_indices(node).count) add_note(memory, all, node->site, "is a parallel loop");
    }
    if (!all->count) add_note(memory, all, NULL, "has no loop that is parallel as written");
}

typedef struct {
    const runtime_host *host;
    const char *name;
    const ir_function *compiled, *translated;
    const device *device;
    const ir_remark *more;
    uint32_t more_count;
} subject;

static void explain(arena *memory, void *data) {
    const subject *self = data;
    notes all = {0};
    if (self->translated) note_parallel_loops(memory, &all, self->translated);
    vec_each (remark, &self->compiled->remarks) add_note(memory, &all, remark->site, remark->message);
    for (uint32_t i = 0; i < self->more_count; i++) add_note(memory, &all, self->more[i].site, self->more[i].message);
    if (!all.count) return;
    qsort(all.at, all.count, sizeof *all.at, by_line);
    text out = {.memory = memory};
    text_add(&out, "%s %s on %s\n", self->translated ? "Task" : "A kernel of", self->name, self->device->name);
    vec_each (each, &all) text_add(&out, "  %s: %s\n", source_line(memory, each->site), each->message);
    self->host->print(text_string(&out));
}

bool explain_task(const runtime_host *host, const char *name, const device *target, const ir_function *translated,
                  const ir_function *compiled, error *failure) {
    return with_arena(explain, &(subject){host, name, compiled, translated, target, NULL, 0}, failure);
}

bool explain_schedule(const runtime_host *host, const char *name, const device *target, const ir_function *lowered,
                      const ir_remark *more, uint32_t more_count, error *failure) {
    return with_arena(explain, &(subject){host, name, lowered, NULL, target, more, more_count}, failure);
}

static void warn(arena *memory, void *data) {
    const subject *self = data;
    vec_each (remark, &self->compiled->remarks)
        if (remark->is_warning)
            warn_once(self->host, remark->message, remark->site, "in the task %s, %s%s", self->name, remark->message,
                      ir_site_trace(memory, remark->site));
}

bool warn_of_remarks(const runtime_host *host, const char *name, const ir_function *compiled, error *failure) {
    return with_arena(warn, &(subject){.host = host, .name = name, .compiled = compiled}, failure);
}
