// The one model that ranks schedules. It counts instructions, cache accesses and waits, from the nest's facts, the
// launch's sizes and the schedule's steps. It need only order schedules well: where it is unsure, the tuner tries them.
#pragma once

#include "passes/schedule/nest.h"
#include "passes/schedule/schedule.h"

double estimate_seconds(const nest_sizes *sizes, const schedule *steps);
