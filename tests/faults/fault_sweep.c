// Runs a plan again and again, failing its first step, then its second, until none is left to fail. Each must end in a
// clear error or the right results, leak nothing, and leave the next plan working.
//   fault_sweep [all | PART OF A NAME]      with no argument, it leaves out the slow sweeps
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/process.h"
#include "faults.h"
#include "scenarios.h"

enum { SHORT = 1032, STAGED = 600000, NEVER_STRUCK = 10, PROCESSES = 4 };

typedef struct {
    const char *name;
    scenario scenario;
    fault_kind kind;
    const char *option; // set to true meanwhile
    bool is_cold;       // the disk cache is emptied before each step
    bool is_slow;
} sweep;

static const scenario one_task = {ON_CPU, SHORT, ONE_TASK};

static const sweep sweeps[] = {
    {"allocations, cpu", {ON_CPU, SHORT, WHOLE}, FAULT_MEMORY, .is_slow = true},
    {"allocations, own memory", {ON_REMOTE, SHORT, WHOLE}, FAULT_MEMORY, .option = "tornado.profiler", .is_slow = true},
    {"allocations, cuda", {ON_CUDA, SHORT, WHOLE}, FAULT_MEMORY, .is_slow = true},
    {"allocations, verifying", {ON_REMOTE, SHORT, ONE_TASK}, FAULT_MEMORY, .option = "gyre.verify", .is_slow = true},
    {"allocations, compiling", {ON_CPU, SHORT, ONE_TASK}, FAULT_MEMORY, .is_cold = true},
    {"arenas, cpu", {ON_CPU, SHORT, WHOLE}, FAULT_ARENA, .is_slow = true},
    {"arenas, compiling", {ON_CPU, SHORT, ONE_TASK}, FAULT_ARENA, .is_cold = true, .is_slow = true},
    {"device calls, own memory", {ON_REMOTE, SHORT, WHOLE}, .kind = FAULT_DEVICE},
    {"driver calls, cuda", {ON_CUDA, SHORT, WHOLE}, .kind = FAULT_DEVICE},
    {"driver calls, cuda, profiled", {ON_CUDA, SHORT, ONE_TASK}, FAULT_DEVICE, .option = "tornado.profiler"},
    {"driver calls, cuda, staged copies", {ON_CUDA, STAGED, ONE_TASK}, FAULT_DEVICE, .is_slow = true},
    {"driver calls, opencl, profiled", {ON_OPENCL, SHORT, ONE_TASK}, FAULT_DEVICE, .option = "tornado.profiler"},
    {"driver calls, opencl", {ON_OPENCL, SHORT, WHOLE}, FAULT_DEVICE, .is_slow = true},
    {"driver calls, spirv", {ON_SPIRV, SHORT, ONE_TASK}, FAULT_DEVICE, .is_slow = true},
    {"driver calls, level-zero, profiled",
     {ON_LEVEL_ZERO, SHORT, ONE_TASK},
     FAULT_DEVICE,
     .option = "tornado.profiler"},
    {"driver calls, level-zero", {ON_LEVEL_ZERO, SHORT, WHOLE}, FAULT_DEVICE, .is_slow = true},
    {"allocations, opencl", {ON_OPENCL, SHORT, ONE_TASK}, FAULT_MEMORY, .option = "tornado.profiler", .is_slow = true},
    {"allocations, level-zero",
     {ON_LEVEL_ZERO, SHORT, ONE_TASK},
     FAULT_MEMORY,
     .option = "tornado.profiler",
     .is_slow = true},
    {"batches, allocations", {ON_REMOTE, SHORT, BATCHED}, FAULT_MEMORY, .is_slow = true},
    {"batches, device calls", {ON_REMOTE, SHORT, BATCHED}, .kind = FAULT_DEVICE},
    {"batches, cuda", {ON_CUDA, SHORT, BATCHED}, FAULT_DEVICE, .is_slow = true},
    {"batches, opencl", {ON_OPENCL, SHORT, BATCHED}, FAULT_DEVICE, .is_slow = true},
    {"batches, level-zero", {ON_LEVEL_ZERO, SHORT, BATCHED}, FAULT_DEVICE, .is_slow = true},
    {"prebuilt, allocations", {ON_OPENCL, SHORT, PREBUILT}, .kind = FAULT_MEMORY},
    {"prebuilt, arenas", {ON_CUDA, SHORT, PREBUILT}, FAULT_ARENA, .is_slow = true},
    {"prebuilt, cuda", {ON_CUDA, SHORT, PREBUILT}, .kind = FAULT_DEVICE},
    {"prebuilt, opencl", {ON_OPENCL, SHORT, PREBUILT}, FAULT_DEVICE, .is_slow = true},
    {"prebuilt, level-zero", {ON_LEVEL_ZERO, SHORT, PREBUILT}, FAULT_DEVICE, .is_slow = true},
    {"cache writes", {ON_CPU, SHORT, ONE_TASK}, FAULT_FILE, .is_cold = true},
    {"cache reads", {ON_CPU, SHORT, ONE_TASK}, .kind = FAULT_FILE},
};

static long step;

static void name_step(int signal) {
    (void)signal;
    dprintf(STDERR_FILENO, "at step %ld\n", step); // NOLINT(bugprone-signal-handler,cert-*): it comes from abort
}

static void run_cleanly(scenario which, void (*forget)(void)) {
    fault_arm(FAULT_NONE, 0, false);
    scenario_run(which);
    forget();
}

static void run_sweep(const sweep *s, bool lasts) {
    printf("%-36s %-8s", s->name, lasts ? "lasting" : "single");
    if (s->option) gyre_set_option(s->option, "true", NULL);
    // The passes take most of the time, and call no driver.
    void (*forget)(void) = s->kind == FAULT_DEVICE ? forget_kernels : forget_programs;
    const scenario next = {s->scenario.rig, SHORT, ONE_TASK};
    run_cleanly(s->scenario, forget);
    run_cleanly(next, forget);
    long blocks = live_blocks(), handles = stand_in_handles(), errors = 0;
    for (step = 0;; step++) {
        if (s->is_cold) cache_cut(0);
        fault_arm(s->kind, step, lasts);
        long lost = stand_in_lost_commands();
        int failures = scenario_run(s->scenario);
        expect(failures || stand_in_lost_commands() == lost, "a command failed unnoticed");
        forget();
        if (!fault_has_struck()) break;
        errors += failures > 0;
        if (lasts && s->kind == FAULT_DEVICE) stand_in_forget(handles);
        if (lasts) run_cleanly(next, forget);
        expect(live_blocks() == blocks, "%ld blocks leaked", live_blocks() - blocks);
        expect(stand_in_handles() == handles, "%ld handles leaked", stand_in_handles() - handles);
    }
    fault_disarm();
    forget_programs();
    if (s->option) gyre_set_option(s->option, NULL, NULL);
    printf("%5ld faults, %5ld errors\n", step, errors);
    expect(step > 0 && (errors == 0) == (s->kind == FAULT_FILE), "only the cache may fail unnoticed, and it must");
}

static pid_t split(void) {
    pid_t child = fork();
    expect(child >= 0, "fork failed");
    return child;
}

static bool is_other_version;

static pid_t start_process(fault_kind kind) {
    pid_t child = split();
    if (child) return child;
    if (is_other_version) process_runtime(&(error){0})->disk.build.low++;
    fault_arm(kind, step, false);
    scenario_run(one_task);
    bool has_struck = fault_has_struck();
    run_cleanly(one_task, forget_programs);
    exit(has_struck ? EXIT_SUCCESS : NEVER_STRUCK);
}

static int outcome_of(pid_t child) {
    int status = 0;
    expect(waitpid(child, &status, 0) == child, "waitpid failed");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void cache_survives_other_processes(void) {
    expect(outcome_of(start_process(FAULT_KILL)) == -SIGKILL && cache_cut(100) == 1, "no write was cut short");
    pid_t children[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) children[i] = start_process(FAULT_NONE);
    for (int i = 0; i < PROCESSES; i++) expect(outcome_of(children[i]) == NEVER_STRUCK, "a process failed");
    expect(outcome_of(start_process(FAULT_KILL)) == NEVER_STRUCK, "a kernel was not kept");
    cache_cut(50);
    expect(outcome_of(start_process(FAULT_KILL)) == -SIGKILL, "a truncated entry was not replaced");
    expect(outcome_of(start_process(FAULT_NONE)) == NEVER_STRUCK, "a process failed");
}

// A process that is to be killed as it writes shows by its death that it did not take what the cache held.
static void cache_ignores_other_versions(void) {
    char paths[2][PATH_MAX];
    for (int version = 0; version < 2; version++) {
        cache_cut(0);
        is_other_version = version;
        expect(outcome_of(start_process(FAULT_NONE)) == NEVER_STRUCK, "a process failed");
        cache_entry(paths[version]);
    }
    is_other_version = false;
    expect(outcome_of(start_process(FAULT_KILL)) == -SIGKILL, "another version's entry was taken");
    expect(rename(paths[1], paths[0]) == 0, "an entry cannot be renamed");
    expect(outcome_of(start_process(FAULT_KILL)) == -SIGKILL, "another version's entry was taken under our name");
    cache_cut(0);
}

// A driver that fails as it starts costs its device, with the reason; one that fails to open it is asked again.
static pid_t start_driver(rig which) {
    pid_t child = split();
    if (child) return child;
    gyre_error problem;
    error failure;
    fault_arm(FAULT_DEVICE, step, false);
    device *found = (device *)rig_device(which, &problem);
    expect(found || (fault_has_struck() && strstr(problem.message, " failed")), "%s", problem.message);
    if (found && !found->methods->open(found, &failure))
        expect(fault_has_struck() && strstr(failure.message, " failed") && found->methods->open(found, &failure), "%s",
               failure.message);
    expect(stand_in_handles() <= 1, "opening leaked: it keeps only the lock for atomics");
    _exit(fault_has_struck() ? EXIT_SUCCESS : NEVER_STRUCK);
}

static void sweep_starts(const char *name, rig which) {
    int outcome = 0;
    for (step = 0; (outcome = outcome_of(start_driver(which))) == EXIT_SUCCESS;) step++;
    expect(outcome == NEVER_STRUCK, "the process ended with %d", outcome);
    printf("%-36s %-8s%5ld faults\n", name, "single", step);
}

// What a process makes only once needs a new process for each step.
static void sweep_first_plans(const char *name, fault_kind kind) {
    int outcome = 0;
    for (step = 0; (outcome = outcome_of(start_process(kind))) == EXIT_SUCCESS;) step++;
    expect(outcome == NEVER_STRUCK, "the process ended with %d", outcome);
    printf("%-36s %-8s%5ld faults\n", name, "single", step);
}

static bool is_chosen(const char *choice, const char *name, bool is_slow) {
    return choice ? strcmp(choice, "all") == 0 || strstr(name, choice) : !is_slow;
}

int main(int count, char **arguments) {
    const char *choice = count > 1 ? arguments[1] : NULL;
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGABRT, name_step);
    cache_create();
    // The tuner's choices follow the clock, and a step's number must mean the same each time.
    gyre_set_option("gyre.tune", "false", NULL);
    gyre_set_option("tornado.log.profiler", "true", NULL);
    if (is_chosen(choice, "versions", false)) cache_ignores_other_versions();
    if (is_chosen(choice, "processes", false)) cache_survives_other_processes();
    if (is_chosen(choice, "starting", false)) {
        sweep_starts("starting cuda", ON_CUDA);
        sweep_starts("starting opencl", ON_OPENCL);
        sweep_starts("starting level-zero", ON_LEVEL_ZERO);
    }
    if (is_chosen(choice, "first plan", true)) {
        sweep_first_plans("allocations, first plan", FAULT_MEMORY);
        sweep_first_plans("arenas, first plan", FAULT_ARENA);
    }
    if (is_chosen(choice, "rules", false)) check_driver_rules();
    for (const sweep *s = sweeps; s < sweeps + COUNT_OF(sweeps); s++) {
        if (!is_chosen(choice, s->name, s->is_slow)) continue;
        run_sweep(s, false);
        if (s->kind != FAULT_ARENA) run_sweep(s, true);
    }
    return EXIT_SUCCESS;
}
