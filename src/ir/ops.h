// The one table of operations: OP(constant, spelling, fewest arguments, most arguments, traits).
// Included once for each use, so it has no guard. `m` is an optional mask: a bool with the value's lane count.
// clang-format off

// Values that are in no region's list of nodes.
OP(CONST,         "const",         0, 0,    0)        // imm holds the bits; a vector constant repeats them in each lane
OP(PARAM,         "param",         0, 0,    0)        // imm is the position among the function's parameters
OP(ARG,           "arg",           0, 0,    0)        // a region's parameter; imm is its position
OP(RESULT,        "result",        0, 0,    0)        // one result of `owner`; imm is its position

// Arithmetic is Java's, on integers and floats alike, and is total: x / 0 and x % 0 are 0 for integers
// (a guard throws first), MIN / -1 wraps, a shift count has its value's type and is masked to the width, and
// min and max keep NaN and order the zeros. Nothing is fused or reordered unless it is spelt so.
OP(ADD,           "add",           2, 2,    PURE | SAME | COMMUTES)
OP(SUB,           "sub",           2, 2,    PURE | SAME)
OP(MUL,           "mul",           2, 2,    PURE | SAME | COMMUTES)
OP(DIV,           "div",           2, 2,    PURE | SAME)
OP(REM,           "rem",           2, 2,    PURE | SAME)
OP(MIN,           "min",           2, 2,    PURE | SAME | COMMUTES)
OP(MAX,           "max",           2, 2,    PURE | SAME | COMMUTES)
OP(UDIV,          "udiv",          2, 2,    PURE | SAME | INTEGERS)
OP(UREM,          "urem",          2, 2,    PURE | SAME | INTEGERS)
OP(MUL_HIGH,      "mul_high",      2, 2,    PURE | SAME | INTEGERS | COMMUTES) // the signed product's upper half
OP(AND,           "and",           2, 2,    PURE | SAME | INTEGERS | COMMUTES) // and, or, xor also take bools
OP(OR,            "or",            2, 2,    PURE | SAME | INTEGERS | COMMUTES)
OP(XOR,           "xor",           2, 2,    PURE | SAME | INTEGERS | COMMUTES)
OP(SHL,           "shl",           2, 2,    PURE | SAME | INTEGERS)
OP(SHR,           "shr",           2, 2,    PURE | SAME | INTEGERS)
OP(USHR,          "ushr",          2, 2,    PURE | SAME | INTEGERS)
OP(POPCOUNT,      "popcount",      1, 1,    PURE | SAME | INTEGERS)
OP(CLZ,           "clz",           1, 1,    PURE | SAME | INTEGERS)            // the width, for 0
OP(CTZ,           "ctz",           1, 1,    PURE | SAME | INTEGERS)
OP(DP4A,          "dp4a",          3, 3,    PURE | SAME | INTEGERS)            // i32: dot product of signed bytes, plus c
OP(NEG,           "neg",           1, 1,    PURE | SAME | FLOATS)
OP(ABS,           "abs",           1, 1,    PURE | SAME | FLOATS)
OP(SQRT,          "sqrt",          1, 1,    PURE | SAME | FLOATS)
OP(FLOOR,         "floor",         1, 1,    PURE | SAME | FLOATS)
OP(CEIL,          "ceil",          1, 1,    PURE | SAME | FLOATS)
OP(RINT,          "rint",          1, 1,    PURE | SAME | FLOATS)
OP(FMA,           "fma",           3, 3,    PURE | SAME | FLOATS)

// Elementary functions: Java's special cases exactly, other values within a stated error.
OP(SIN,           "sin",           1, 1,    ELEMENTARY)
OP(COS,           "cos",           1, 1,    ELEMENTARY)
OP(TAN,           "tan",           1, 1,    ELEMENTARY)
OP(ASIN,          "asin",          1, 1,    ELEMENTARY)
OP(ACOS,          "acos",          1, 1,    ELEMENTARY)
OP(ATAN,          "atan",          1, 1,    ELEMENTARY)
OP(ATAN2,         "atan2",         2, 2,    ELEMENTARY)
OP(SINH,          "sinh",          1, 1,    ELEMENTARY)
OP(COSH,          "cosh",          1, 1,    ELEMENTARY)
OP(TANH,          "tanh",          1, 1,    ELEMENTARY)
OP(EXP,           "exp",           1, 1,    ELEMENTARY)
OP(EXPM1,         "expm1",         1, 1,    ELEMENTARY)
OP(LOG,           "log",           1, 1,    ELEMENTARY)
OP(LOG1P,         "log1p",         1, 1,    ELEMENTARY)
OP(LOG2,          "log2",          1, 1,    ELEMENTARY)
OP(LOG10,         "log10",         1, 1,    ELEMENTARY)
OP(POW,           "pow",           2, 2,    ELEMENTARY)
OP(CBRT,          "cbrt",          1, 1,    ELEMENTARY)
OP(HYPOT,         "hypot",         2, 2,    ELEMENTARY)

// Comparisons give bools. With a NaN only `ne` holds. `eq` and `ne` also compare pointers.
OP(EQ,            "eq",            2, 2,    PURE | COMPARES | COMMUTES)
OP(NE,            "ne",            2, 2,    PURE | COMPARES | COMMUTES)
OP(LT,            "lt",            2, 2,    PURE | COMPARES)
OP(LE,            "le",            2, 2,    PURE | COMPARES)
OP(ULT,           "ult",           2, 2,    PURE | COMPARES | INTEGERS)
OP(SELECT,        "select",        3, 3,    PURE)     // condition, then, else; a scalar condition may pick whole vectors

OP(CONVERT,       "convert",       1, 1,    PURE)     // Java's cast: sign-extends, truncates, saturates; a bool gives 0 or 1
OP(ZEXT,          "zext",          1, 1,    PURE)
OP(BITCAST,       "bitcast",       1, 1,    PURE)     // lane by lane, same width; a pointer's bits are a hint, since arrays move
OP(FROM_HALF,     "from_half",     1, 1,    PURE)     // i16 -> f32
OP(TO_HALF,       "to_half",       1, 1,    PURE)     // f32 -> i16, to nearest even

// Vectors. Every operation above also works lane by lane.
OP(SPLAT,         "splat",         1, 1,    PURE)
OP(IOTA,          "iota",          0, 0,    PURE)     // 0, 1, 2, ...
OP(PACK,          "pack",          2, MANY, PURE)     // a vector from one scalar for each lane
OP(EXTRACT,       "extract",       2, 2,    PURE)     // vector, i32 lane
OP(SHUFFLE,       "shuffle",       3, MANY, PURE)     // a, b, then an i32 constant for each lane: its place in a and b joined
OP(ANY,           "any",           1, 1,    PURE)     // whether some lane of a mask is set
// dot a, b (i32), c: c plus the products of the elements that are packed in a and b; imm is a vector's ir_unit_name.
OP(DOT,           "dot",           3, 3,    PURE)

// Memory is untyped; an index (i32 or i64, signed) counts elements of the accessed scalar type. A vector access with
// a scalar pointer and index is contiguous; with a vector of either, it gathers or scatters (the highest lane wins).
// Lanes that are masked off touch nothing, and load as any fixed value.
OP(LOAD,          "load",          2, 3,    READS)    // pointer, index, m
OP(STORE,         "store",         3, 4,    WRITES)   // pointer, index, value, m
OP(ATOMIC,        "atomic",        3, 4,    READS | WRITES | COMBINES) // pointer, index, value, m -> the old value; relaxed unless `ordered`
OP(COMPARE_SWAP,  "compare_swap",  4, 5,    READS | WRITES) // pointer, index, expected, new, m -> the old value
// accumulate pointer, index, value, length: combines the value into the element, in any order among the iterations of
// the `parallel.reduces` loops around it. The i32 length is the buffer's, or 0 if the buffer cannot be copied.
OP(ACCUMULATE,    "accumulate",    4, 4,    READS | WRITES | COMBINES)
// tile_dot sums, a, b (private), i, j, pitch (a constant), n: for r and c below 32, sums[32 r + c] becomes the sum of the
// dot products of the words a[i + r pitch + w] and b[j + 32 w + c], for w below n, a multiple of 16. imm is an ir_unit_name.
OP(TILE_DOT,      "tile_dot",      7, 7,    READS | WRITES)
OP(PREFETCH,      "prefetch",      2, 2,    EFFECT)   // pointer, byte offset; never faults; imm is the cache level, 1 or 2
// Allocations are uninitialised and 64-byte aligned; imm is their size in bytes.
OP(PRIVATE,       "private",       0, 0,    ALLOCATES) // one for each iteration or work-item that reaches it
OP(SHARED,        "shared",        0, 0,    ALLOCATES) // one for each work-group

// guard condition, values (two or more i32): where the condition is false, Java throws. failure.h describes `text`.
// In a kernel it ends the iteration, and passes add the iteration's i64 rank in Java's order, then the failure record.
OP(GUARD,         "guard",         3, MANY, EFFECT)
OP(PRINT,         "print",         0, MANY, EFFECT)   // `text` is a C format; arguments are i32, i64 or f64
// In a launch_range: here the kernel may be stopped, or its arrays moved. imm estimates the operations until the next;
// with an i64 argument, there are that many times as many.
OP(PAUSE,         "pause",         0, 1,    EFFECT)
// recall key (an i64 from 0) -> bool, in a launch_range that may pause: true only if this thread's last `recall` in this launch had
// that key too. Its `private.volatile` memory is then as it was left, even by an earlier range.
OP(RECALL,        "recall",        1, 1,    EFFECT)

// Work-groups.
OP(BARRIER,       "barrier",       0, 0,    READS | WRITES | GROUPED)
OP(SIMD_READ,     "simd_read",     2, 2,    EFFECT | GROUPED) // value, i32 lane: that lane's value in this run of 32 work-items
OP(SIMD_VOTE,     "simd_vote",     1, 1,    EFFECT | GROUPED) // bool -> i32: a bit for each lane of the run in which it holds

// Matrix units, which ir/units.h describes. imm names the unit for `mma` and `start_mma`. Only `extract` with a constant
// may use their results.
// mma the rows' operands, the columns', sums -> the new sums: this work-item's share of each.
OP(MMA,           "mma",           4, MANY, EFFECT | GROUPED)
// load_matrices shared, index of an i32 -> a word of each of 2 or 4 matrices of 8 x 8 shorts. Work-item 8m + r points at
// row r of matrix m, and item 4r + t gets word t of row r. If imm is 1, the matrices are transposed first.
OP(LOAD_MATRICES, "load_matrices", 2, 2,    READS | EFFECT | GROUPED)
OP(WHOLE_WARP,    "whole_warp",    0, 0,    EFFECT | GROUPED) // true only if all 32 work-items are here together
// start_mma shared, n, n pairs of byte offsets, sums (or none, for zeros) -> the new sums, which only the next
// `start_mma` or an `await_mma` may use. Each offset is that of lines of 128 bytes, laid out as unit_factors.c has them.
OP(START_MMA,     "start_mma",     4, MANY, READS | EFFECT | GROUPED)
OP(AWAIT_MMA,     "await_mma",     0, MANY, EFFECT | GROUPED) // sums -> the same; all but the last imm have then ended
OP(COMMIT_COPIES, "commit_copies", 0, 0,    EFFECT)           // makes a batch of this work-item's latest async stores
OP(AWAIT_COPIES,  "await_copies",  0, 0,    EFFECT | GROUPED) // all but its last imm batches have then been made

// Control. A region ends in yield, break or continue, and its values leave it only through them.
OP(IF,            "if",            1, 1,    STRUCTURED) // two regions, each yielding the results
OP(LOOP,          "loop",          0, MANY, STRUCTURED) // starts; region(carried) yields `again, next...`; results: the last next
OP(FOR,           "for",           2, MANY, STRUCTURED) // from, below, starts; region(index, carried) yields next; step 1, signed;
                                                        // imm is how often to unroll: 0 leaves it open, 1 forbids it
OP(BLOCK,         "block",         0, 0,    STRUCTURED) // one region; its yield, or a break to it, gives the results
OP(CYCLE,         "cycle",         0, MANY, STRUCTURED) // starts; region(carried) is left only by break or continue; no results
OP(YIELD,         "yield",         0, MANY, ENDS)
OP(BREAK,         "break",         0, MANY, ENDS)       // leaves the enclosing block `target`
OP(CONTINUE,      "continue",      0, MANY, ENDS)       // starts the enclosing cycle `target` again

// parallel belows..., froms...: a nest, outermost first, with i32 bounds; region(indices). imm is the number of lower
// bounds: one for each index, or none if all are 0. Iterations are independent.
OP(PARALLEL,      "parallel",      1, MANY, STRUCTURED)
// groups x, y, z, size x, y, z (all i32): a KernelContext task; region(group ids, local ids, global ids), each x, y, z.
// imm and `streaming` are as for launch_grid.
OP(GROUPS,        "groups",        6, 6,    STRUCTURED)

// Two ways to run independent iterations together, which scheduling chooses and later passes expand.
// lanes from, below, phase (i32); region(index): imm iterations a step, as vectors. If it is `streaming`, steps begin where
// index + phase is a multiple of imm. An `aligned` access in it may touch the lanes that are out of range.
// If it is `aligned` itself, as its `parallel` was, steps begin where the cache lines of its first store do.
// One that `reduces` is a single step along a row.
OP(LANES,         "lanes",         3, 3,    STRUCTURED)
// jam copies (a constant); region(copy): the copies are interleaved, and what they have in common is done once.
// If imm is 1, they take turns at whole stretches of arithmetic and loads.
OP(JAM,           "jam",           1, 1,    STRUCTURED)

// Kernels, the only regions that a back end sees. What they use from outside becomes their arguments.
// launch_grid x, y, z, size x, y, z (i32; the sizes are constants); region(group ids, local ids). imm, if not 0, is how
// many groups should fit on one compute unit at once. One that is `streaming` may start before earlier launches end.
OP(LAUNCH_GRID,   "launch_grid",   6, 6,    STRUCTURED | LAUNCHES)
// launch_range units (i64); region(first, below) does those units. Any split into ranges, on any threads, will do.
// imm estimates the operations in one unit, or is 0 when a loop makes that unknown. A second argument, if there is
// one, is the most units that a range should have: the kernel has loops, and no `pause`.
OP(LAUNCH_RANGE,  "launch_range",  1, 2,    STRUCTURED | LAUNCHES)

// Only outside kernels, where the runtime interprets scalar arithmetic, if, loop, for, guard, load and these.
OP(SCRATCH,       "scratch",       1, 1,    ALLOCATES) // i64 bytes of device memory, valid until this node runs again
OP(STATUS,        "status",        0, 0,    ALLOCATES) // the failure record of the launch that follows: see ir/failure.h
OP(ALIGNMENT,     "alignment",     1, 1,    PURE)      // i32: a power of two that the pointer is sure to be a multiple of
OP(SIZE,          "size",          1, 1,    PURE)      // i64: how many bytes a parameter's buffer has
OP(MIRRORED,      "mirrored",      1, 1,    EFFECT)    // bool: a `load` of this parameter would not have to wait
// unsolvable variables, rows, equalities, cells... (all i64): true only if those rows of base/omega.h have no solution.
OP(UNSOLVABLE,    "unsolvable",    3, MANY, PURE)
// tune sizes...: an i32 below imm, which says which variant of the code that follows to run. 0 is the model's pick.
OP(TUNE,          "tune",          0, MANY, EFFECT)
// on_cpu inputs...: runs the function's part number imm on the CPU, and gives a bool that says whether it could. The same
// code follows for when it could not, so analyses find the part's accesses there.
OP(ON_CPU,        "on_cpu",        0, MANY, EFFECT)
