/* The table that drives every test of every op. After a change here, rewrite reference.txt:
 *
 *   python3 tests/ops/write_reference.py build/tests/ops/write_requests
 *
 * ROW(op, (its arguments), "the same in PyTorch", "cases", further fields of Row)
 *
 * Each case ends in a semicolon, and is made of these words:
 *
 *   [2,3]    an operand of random floats    [2,3]<5  of i64 from 0 to 4    [2,3]?  of bool
 *   none     GB_NONE                        [3,n]    n takes each length around a vector's
 *   -1 0.5   numbers                        !Shape   the call must fail with this kind of error
 *   *        treat it like the first case, which is also run with other types, NaN and bad handles
 *
 * Both expressions know the operands as a, b, c and d, and the numbers as i, j, k and l (integers),
 * as x, y and z (reals), and all together as `shape`. Where PyTorch refuses a case, so must we.
 * Threads start at 32,768 elements, so an op that computes needs a case of that size. */

// clang-format off

#define EMPTY_AND_ZERO_DIM "[]; [0]; [2,0,3];"
#define ONE_TENSOR "[2,3]; [2,1,3,2];" EMPTY_AND_ZERO_DIM "[n]; [131,257];"
#define UNARY ONE_TENSOR, .elementwise = true

#define SECOND_BROADCASTS \
  "[2,3] [2,3]; [2,3] [3]; [2,2,2] [2,1]; *[3] []; [] []; [0,3] [3]; [2,3] [2] !Shape;" \
  "[n] [n]; [3,n] [3,1]; [131,257] [131,257];"
#define BINARY SECOND_BROADCASTS "[2,1] [1,3]; [] [3]; [1] [2,0];", .elementwise = true
#define IN_PLACE SECOND_BROADCASTS "[3] [2,3] !Shape;", .elementwise = true

/* What the iterator does is the same for all kernels, so only some rows have these. */
#define TILES \
  "[1700,5] [5]; [1700,5] [1700,1]; [3,2100] [3,1]; [3,2100] [2100]; [70,23] [23]; [70,24] [70,1];" \
  "[9,33,130] [9,1,130]; [9,33,130] [33,1]; [40000] []; [2,1,2,1,2,1,2,3] [2,1,2,1,2,1,3];"

ROW(add, (a, b), "a + b", BINARY)
/* PyTorch refuses a difference if either operand is bool; we, only if both are. */
ROW(sub, (a, b), "a - b if a.dtype == b.dtype else a + -1 * b", BINARY)
ROW(mul, (a, b), "a * b", BINARY)
ROW(mul, (a, b), "a * b", TILES)
ROW(div, (a, b), "a / b", BINARY, .domains = {REAL, NONZERO})

ROW(neg, (a), "-a", UNARY)
ROW(exp, (a), "a.exp()", UNARY)
ROW(log, (a), "a.log()", UNARY, .domains = {POSITIVE})
ROW(sqrt, (a), "a.sqrt()", UNARY, .domains = {POSITIVE})
ROW(tanh, (a), "a.tanh()", UNARY)
ROW(relu, (a), "a.relu()", UNARY)

ROW(add_, (a, b), "a.add_(b)", IN_PLACE)
ROW(sub_, (a, b), "a.sub_(b) if a.dtype == b.dtype else a.add_(-1 * b)", IN_PLACE)
ROW(sub_, (a, b), "a.sub_(b)", TILES)
ROW(mul_, (a, b), "a.mul_(b)", IN_PLACE)
ROW(div_, (a, b), "a.div_(b)", IN_PLACE, .domains = {REAL, NONZERO})
ROW(copy_, (a, b), "a.copy_(b)", IN_PLACE)
ROW(relu_, (a), "a.relu_()", UNARY)
ROW(fill_, (a, x), "a.fill_(x)", "[2,3] 2.5; [] -1; [0] 1; [n] 3; [131,257] 0.5;")

/* ---- Reductions ---- */

#define WHOLE "[2,3]; [1]; [2,1,3,2];" EMPTY_AND_ZERO_DIM "[n]; [2049]; [131,257];"
#define ALONG \
  "[2,3,2] 1 0; *[2,3] -1 1; [3,2] 0 0; [2,3,2] 0 1; [2,1] 1 0; [4] 0 0; [] 0 0; [] -1 1;" \
  "[0,3] 1 0; [0,3] 0 1; [2,3] 2 0 !Index; [2,3] -3 0 !Index; [] 1 0 !Index;" \
  "[3,n] 1 0; [5,n] 0 0; [9,4100] 1 0; [131,257] 0 1; [3,70,170] 1 0; [11000,3] 0 0;"

ROW(sum, (a), "a.sum()", WHOLE)
ROW(sum_dim, (a, i, j), "a.sum(i, bool(j))", ALONG)
ROW(mean, (a), "a.mean()", WHOLE)
ROW(mean_dim, (a, i, j), "a.mean(i, bool(j))", ALONG)
ROW(softmax, (a, i), "a.softmax(i)", ALONG)
ROW(log_softmax, (a, i), "a.log_softmax(i)", ALONG)

/* ---- Views and copies ---- */

ROW(reshape, (a, shape), "a.reshape(shape)",
    "[2,3] 3 2; [2,3,2] -1 2; [2,3,2] 2 6; [4,3] 2 2 1 3; [] 1 1; [1,1]; [0,3] 3 0 2; [0,3] -1 3;"
    "[2,3] 4 !Shape; [2,3] -1 4 !Shape; [2,3] -1 -1 !Shape; [0] 0 -1 !Shape; [131,257] -1;")
ROW(transpose, (a, i, j), "a.transpose(i, j)",
    "[2,3] 0 1; [2,3,2] -1 0; [2,3] 1 1; [] 0 -1; [0,3] 0 1; [2,3] 0 2 !Index; [2,3] -3 0 !Index;")
ROW(slice, (a, i, j, k), "torch.ops.aten.slice(a, i, j, k)",
    "[2,5] 1 1 4; [4,2] 0 -3 -1; [5] 0 -9 9; [5] 0 3 2; [5] 0 7 9; [0,3] 1 0 2; [] 0 0 1 !Index;"
    "[2,3] 2 0 1 !Index; [140,257] 1 3 250;")
ROW(slice_step, (a, i, j, k, l), "torch.ops.aten.slice(a, i, j, k, l)",
    "[2,5] 1 0 5 2; [7,2] 0 1 -1 3; [5] 0 1 5 9; [0,3] 1 0 3 2; [5] 0 0 5 0 !InvalidArgument;"
    "[5] 0 4 0 -1 !InvalidArgument; [5] 1 0 5 2 !Index;")
ROW(select, (a, i, j), "a.select(i, j)",
    "[2,3,2] 1 2; [2,3] 0 -2; [3] -1 1; [0,3] 1 1; [2,3] 1 3 !Index; [2,3] 1 -4 !Index;"
    "[2,3] 2 0 !Index; [] 0 0 !Index; [0] 0 0 !Index;")
ROW(detach, (a), "a.detach()", "[2,3];" EMPTY_AND_ZERO_DIM)
ROW(clone, (a), "a.clone()", ONE_TENSOR)
ROW(cast, (a, (gb_dtype)i), "a.to((torch.float32, torch.float64, torch.int64, torch.bool)[i])",
    "[2,3] 0; *[2,3] 1; [2,3] 2; *[2,3] 3; [] 0; [0] 2; [2] 4 !Dtype; [n] 0; [n] 2; [n] 3;"
    "[131,257] 0; [131,257] 2;")

/* ---- Constructors ---- */

#define SIZES "2 3; ; 0 2; 131 257; 2 -1 !Shape; 16777216 16777216 !Shape;"

ROW(zeros, (shape), "torch.zeros(shape)", SIZES)
ROW(ones, (shape), "torch.ones(shape)", SIZES)
ROW(full, (shape, -2.5), "torch.full(shape, -2.5)", SIZES)
ROW(scalar, (x), "torch.tensor(x, dtype=torch.float64)", "0.1; -inf;")

/* ---- Layers and losses ---- */

ROW(matmul, (a, b), "a @ b",
    "[2,3] [3,4]; *[3] [3]; [3] [3,2]; [2,3] [3]; *[2,2,3] [2,3,2]; [2,1,2,3] [2,3,1]; [2,2,3] [3,2];"
    "[2,3] [2,3,2]; [3] [2,3,2]; [2,2,3] [3]; [3,1] [1,2]; [0,3] [3,2]; [2,0] [0,3]; [0,2,3] [1,3,2];"
    "[] [3] !Shape; [2,3] [2,3] !Shape; [2,2,3] [3,3,2] !Shape;"
    "[3,n] [n,2]; [131,70] [70,257]; [6,40,33] [6,33,50]; [5,300] [300,130];", .floats_only = true)
ROW(linear, (a, b, c), "F.linear(a, b, c)",
    "[2,3] [4,3] [4]; [2,3] [4,3] none; [3] [2,3] [2]; *[2,2,3] [2,3] [2]; [0,3] [2,3] [2];"
    "[2,0] [3,0] [3]; [] [1,1] none !Shape; [2,3] [3,2] none !Shape; [2,3] [4,3] [3] !Shape;"
    "[2,3] [n,3] [n]; [131,70] [257,70] [257];", .floats_only = true)

#define SAME_SHAPES \
  "[2,3] [2,3]; [] []; [0] [0]; [3,1] [3] !Shape; [3] [] !Shape; [n] [n]; [131,257] [131,257];"

ROW(mse_loss, (a, b), "F.mse_loss(a, b)", SAME_SHAPES)
ROW(cross_entropy, (a, b), "F.cross_entropy(a, b)",
    "[3,4] [3]<4; [4] []<4; *[2,3,2] [2,2]<3; [2,1] [2]<1; [0,3] [0]<3; [9,2] [9]<99 !Index;"
    "[3,4] [4]<4 !Shape; [] []<1 !Shape; [3,4] [3] !Dtype; [3,n] [3]<1; [131,257] [131]<257;"
    "[40,10,90] [40,90]<10;")
