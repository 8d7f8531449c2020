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
ROW(pow, (a, b), "a ** (b.to(a.dtype) if b.dtype == torch.bool else b)", BINARY,
    .domains = {POSITIVE, REAL})
ROW(pow, (a, gb_scalar(x)), "a ** x", "[2,3] 2; [n] 2; [131,257] 2;", .elementwise = true)
ROW(pow, (a, gb_scalar(x)), "a ** x", "[2,3] 3; *[3] 0; *[3] 1; *[3] -1; *[3] -2; [n] 3;",
    .elementwise = true, .domains = {NONZERO})
ROW(pow, (a, gb_scalar(x)), "a ** x",
    "[2,3] 0.5; *[3] -0.5; [3] 1.5;", .elementwise = true, .domains = {POSITIVE})
ROW(remainder, (a, b), "a % b", BINARY, .domains = {REAL, NONZERO})
ROW(floor_divide, (a, b), "a.div(b, rounding_mode='floor')", BINARY, .domains = {REAL, NONZERO})
ROW(minimum, (a, b), "a.minimum(b)", BINARY)
ROW(maximum, (a, b), "a.maximum(b)", BINARY)

ROW(eq, (a, b), "a == b", BINARY)
ROW(ne, (a, b), "a != b", BINARY)
ROW(lt, (a, b), "a < b", BINARY)
ROW(lt, (a, b), "a < b", TILES)
ROW(le, (a, b), "a <= b", BINARY)
ROW(gt, (a, b), "a > b", BINARY)
ROW(ge, (a, b), "a >= b", BINARY)
ROW(logical_and, (a, b), "a.logical_and(b)", BINARY)
ROW(logical_or, (a, b), "a.logical_or(b)", BINARY)
ROW(logical_not, (a), "a.logical_not()", UNARY)
ROW(isnan, (a), "a.isnan()", UNARY)
ROW(isfinite, (a), "a.isfinite()", UNARY)

ROW(where, (a, b, c), "b.where(a, c)",
    "[2,3]? [2,3] [2,3]; [2,1]? [3] [2,1,1]; *[5]? [] [5]; []? [] []; [0]? [1] [2,0];"
    "[2]? [3] [1] !Shape; [3]? [1] [2] !Shape; [3] [3] [3] !Dtype; [n]? [n] [n];"
    "[131,257]? [257] [131,257];", .elementwise = true)
ROW(masked_fill, (a, b, x), "a.masked_fill(b, x)",
    "[2,3] [2,3]? 2.5; [2,5] [5]? -inf; [] []? 1; [0,3] [3]? 1; [2,3] [2]? 1 !Shape;"
    "[3] [3] 1 !Dtype; [n] [n]? 0; [131,257] [131,257]? -1;", .elementwise = true)

ROW(neg, (a), "-a", UNARY)
ROW(exp, (a), "a.exp()", UNARY)
ROW(log, (a), "a.log()", UNARY, .domains = {POSITIVE})
ROW(sqrt, (a), "a.sqrt()", UNARY, .domains = {POSITIVE})
ROW(tanh, (a), "a.tanh()", UNARY)
ROW(relu, (a), "a.relu()", UNARY)
ROW(abs, (a), "a.abs()", UNARY)
ROW(log1p, (a), "a.log1p()", UNARY, .domains = {INSIDE_UNIT})
ROW(rsqrt, (a), "a.rsqrt()", UNARY, .domains = {POSITIVE})
ROW(sin, (a), "a.sin()", UNARY)
ROW(cos, (a), "a.cos()", UNARY)
ROW(acos, (a), "a.acos()", UNARY, .domains = {INSIDE_UNIT})
ROW(sigmoid, (a), "a.sigmoid()", UNARY)
/* PyTorch refuses integers for these; we take them as f32, as it does for the rest. */
ROW(softplus, (a), "F.softplus(1.0 * a)", UNARY)
ROW(gelu, (a), "F.gelu(1.0 * a)", UNARY)
ROW(gelu_tanh, (a), "F.gelu(1.0 * a, approximate='tanh')", UNARY)
ROW(silu, (a), "F.silu(1.0 * a)", UNARY)
ROW(leaky_relu, (a, x), "F.leaky_relu(1.0 * a, x)",
    "[2,3] 0.1; [2,3] -2; [2,3] 0; [] 3; [0] 0.1; [n] 0.2; [131,257] 0.01;", .elementwise = true)

ROW(clamp, (a, x, y),
    "a.clamp(*(None if abs(v) == torch.inf else int(v) if v % 1 == 0 else v for v in (x, y)))",
    "[2,5] -1 0.5; *[2,5] 0 inf; *[5] -inf 1; [5] 1 -1; [] -1 1; [0] 0 1; [n] -1 1; [131,257] -1 1;"
    "[5] nan 1; [5] 0 nan;", .elementwise = true)
ROW(nan_to_num, (a, x, y, z), "a.nan_to_num(x, y, z)",
    "[2,3] 0.5 9 -7; [] 0 1 2; [0] 0 1 2; [n] 0 1 2; [131,257] 0 1 2;", .elementwise = true)
ROW(nan_to_num, (a, 0, INFINITY, -INFINITY), "a.nan_to_num()", "[2,3];", .elementwise = true)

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
/* An Inf makes the variance NaN. Then all of our gradient is NaN, and part of PyTorch's is Inf. */
ROW(var, (a), "(a + 0 * a.mean()).var()", WHOLE)
ROW(var_dim, (a, i, j), "(a + 0 * a.mean(i, True)).var(i, keepdim=bool(j))", ALONG)
ROW(norm, (a), "a.norm()", WHOLE)
ROW(norm_dim, (a, i, j), "a.norm(2, i, bool(j))", ALONG)
ROW(max, (a), "a.max()", WHOLE)
ROW(max_dim, (a, i, j), "a.max(i, bool(j)).values", ALONG)
ROW(min, (a), "a.min()", WHOLE)
ROW(min_dim, (a, i, j), "a.min(i, bool(j)).values", ALONG)
ROW(argmax, (a), "(1 * a).argmax()", WHOLE) /* we take bool too */
ROW(argmax_dim, (a, i, j), "(1 * a).argmax(i, bool(j))", ALONG)
ROW(logsumexp, (a), "a.flatten().logsumexp(0)", WHOLE)
ROW(logsumexp_dim, (a, i, j), "a.logsumexp(i, bool(j))", ALONG)
ROW(cumsum, (a, i), "a.cumsum(i)", ALONG)
ROW(softmax, (a, i), "a.softmax(i)", ALONG)
ROW(log_softmax, (a, i), "a.log_softmax(i)", ALONG)

/* ---- Views and copies ---- */

ROW(reshape, (a, shape), "a.reshape(shape)",
    "[2,3] 3 2; [2,3,2] -1 2; [2,3,2] 2 6; [4,3] 2 2 1 3; [] 1 1; [1,1]; [0,3] 3 0 2; [0,3] -1 3;"
    "[2,3] 4 !Shape; [2,3] -1 4 !Shape; [2,3] -1 -1 !Shape; [0] 0 -1 !Shape; [131,257] -1;")
ROW(transpose, (a, i, j), "a.transpose(i, j)",
    "[2,3] 0 1; [2,3,2] -1 0; [2,3] 1 1; [] 0 -1; [0,3] 0 1; [2,3] 0 2 !Index; [2,3] -3 0 !Index;")
ROW(permute, (a, shape), "a.permute(shape)",
    "[2,3,4] 1 2 0; [2,3,2] -1 0 1; [3] 0; []; [0,3] 1 0; [2,3] 0; [2,3] 0 0; [2,3] 0 2 !Index;")
ROW(squeeze, (a, i), "a.squeeze(i)", "[2,1,3] 1; [2,3] 0; [1] -1; [] 0; [0,1] 1; [2,1] 2 !Index;")
ROW(unsqueeze, (a, i), "a.unsqueeze(i)",
    "[2,3] 1; [2,3] -1; [2,3] -3; [] 0; [0] 1; [2,3] 3 !Index; [] 1 !Index; [1,1,1,1,1,1,1,1] 0 !Shape;")
ROW(expand, (a, shape), "a.expand(shape)",
    "[3,1] 2 3 2; [1,3] 2 -1; [] 2 2; []; [1] 0; [0,1] -1 2; [2] 3 !Shape; [2,3] 3 !Shape;"
    "[3] -1 3 !Shape; [1] -2 !Shape; [500,1] 70 500 3;")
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

/* ---- Joining and indexing ---- */

ROW(cat, (GB_LIST(a, b), i), "torch.cat([a, b], i)",
    "[2,3] [1,3] 0; [2,1,2] [2,3,2] -2; [2,0] [2,3] 1; [0,3] [0,2] 1; [] [] 0; [2,3] [2,2] 0 !Shape;"
    "[2,3] [3] 0 !Shape; [2] [2] 1 !Index; [3,n] [3,2] 1; [131,257] [131,70] 1;")
ROW(cat, (GB_LIST(a, b, a, c), i), "torch.cat([a, b, a, c], i)", "[2,1] [2,2] [2,3] 1;")
ROW(cat, (gb_list_of(NULL, 0), 0), "torch.cat([])", "!InvalidArgument;")
ROW(stack, (GB_LIST(a, b, c), i), "torch.stack([a, b, c], i)",
    "[2,2] [2,2] [2,2] 1; [3] [3] [3] -1; [2] [2] [2] 0; [] [] [] 0; [0] [0] [0] 1;"
    "[2] [2] [3] 0 !Shape; [2] [2] [2] 2 !Index; [131,90] [131,90] [131,90] 2;")
ROW(gather, (a, i, b), "a.gather(i, b)",
    "[3,4] [3,2]<4 1; [3,4] [5,2]<3 0; [2,3,2] [2,4,1]<3 -2; [4] [6]<4 0; [] []<1 0; [3,2] [0,2]<3 0;"
    "[3,4] [3,9]<99 1 !Index; [3,4] [4,2]<4 1 !Shape; [3,4] [3]<4 1 !Shape; [3] [3]<3 1 !Index;"
    "[3] [3] 0 !Dtype; [3,5] [3,n]<5 1; [131,257] [131,300]<257 1; [70,257] [131,257]<70 0;"
    "[131,257] [131,300]<258 1 !Index;")
ROW(index_select, (a, i, b), "a.index_select(i, b)",
    "[3,2] [5]<3 0; [2,4] [3]<4 -1; [2,3,2] [4]<3 1; [3,2] []<3 0; [] [1]<1 0; [3,2] [0]<3 0; [3,0] [2]<3 0;"
    "[3,2] [9]<99 0 !Index; [3,2] [2,2]<3 0 !Shape; [3] [3]<3 1 !Index; [3] [3] 0 !Dtype;"
    "[4,n] [3]<4 0; [70,257] [131]<70 0; [131,257] [300]<257 1;")
ROW(scatter_add, (a, i, b, c), "a.scatter_add(i, b, c)",
    "[3,2] [4,2]<3 [4,2] 0; [2,3] [1,4]<3 [1,4] -1; [3] [5]<3 [5] 0; [] []<1 [] 0; [3,2] [0,2]<3 [0,2] 0;"
    "[3] [9]<99 [9] 0 !Index; [3] [4]<3 [2] 0 !Shape; [3,2] [2,3]<3 [2,3] 0 !Shape;"
    "[3] [3]<3 [3] 1 !Index; [3] [3] [3] 0 !Dtype; [131,70] [131,257]<70 [131,257] 1;"
    "[70,257] [131,257]<70 [131,257] 0; [5,70] [3,9]<70 [3,9] 1; [2,3,70] [2,3,5]<70 [2,3,5] 2;"
    "[131,70] [131,257]<71 [131,257] 1 !Index;")
ROW(embedding, (a, b), "F.embedding(b, a)",
    "[4,2] [2,3]<4; [3,2] [5]<3; [3,2] []<3; [3,2] [0]<3; [3,2] [9]<99 !Index; [3] [2]<3 !Shape;"
    "[3,2] [2] !Dtype; [4,n] [3]<4; [70,257] [10,13]<70;")
ROW(tril, (a, i), "a.tril(i)",
    "[3,3] 0; [2,4] 1; [4,2] -1; [2,2,3] 0; [2,2] 9; [2,2] -9; [0,3] 0; [3] 0 !Shape; [3,n] 1; [2,131,130] 0;")

/* ---- Constructors ---- */

#define SIZES "2 3; ; 0 2; 131 257; 2 -1 !Shape; 16777216 16777216 !Shape;"

ROW(zeros, (shape), "torch.zeros(shape)", SIZES)
ROW(ones, (shape), "torch.ones(shape)", SIZES)
ROW(full, (shape, -2.5), "torch.full(shape, -2.5)", SIZES)
ROW(arange, (i, j, k), "torch.arange(i, j, k)",
    "0 5 1; -3 8 4; 5 -2 -3; 2 2 1; 0 40000 1; 0 5 0 !InvalidArgument;")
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

ROW(conv2d, (a, b, c, (gb_conv_options){i, j, k, l}), "F.conv2d(a, b, c, i, j, k, l)",
    "[2,2,3,4] [2,2,2,2] [2] 1 0 1 1; [1,2,5,4] [3,2,3,2] none 2 1 1 1; [1,1,5,5] [2,1,2,2] [2] 1 2 2 1;"
    "*[2,4,3,3] [2,2,2,2] [2] 1 1 1 2; [1,3,2,2] [2,3,1,1] [2] 1 0 1 1; [1,2,5,5] [2,1,1,1] none 3 1 1 2;"
    "[2,3,3] [1,2,2,2] [1] 1 0 1 1; [0,1,3,3] [2,1,2,2] [2] 1 0 1 1;"
    "[1,2,3,3] [2,3,2,2] none 1 0 1 1 !Shape; [1,1,2,2] [1,1,3,3] none 1 0 1 1 !Shape;"
    "[1,1,3,3] [2,1,2,2] [3] 1 0 1 1 !Shape; [3,3] [1,1,2,2] none 1 0 1 1 !Shape;"
    "[1,2,3,3] [3,1,2,2] none 1 0 1 2 !Shape; [1,1,3,3] [1,1,2,2] none -1 0 1 1 !InvalidArgument;"
    "[1,1,3,3] [1,1,2,2] none 1 -1 1 1 !InvalidArgument; [1,2,3,n] [2,2,3,3] [2] 1 1 1 1;"
    "[5,6,29,40] [7,6,3,3] [7] 1 1 1 1; [1,6,70,81] [4,3,3,2] none 2 1 2 2;"
    "[2,4,9,21] [6,2,3,3] [6] 1 2 2 2; [2,2,7,19] [70,2,5,4] [70] 1 1 1 1;", .floats_only = true)

#define POOLS \
  "[1,2,4,4] 2 0; [2,1,5,4] 3 1; [1,1,5,5] 2 3; [2,3,3] 1 0; [0,1,2,2] 2 0; [1,1,2,2] 3 0 !Shape;" \
  "[4] 2 0 !Shape; [1,1,2,2] 0 0 !InvalidArgument; [1,1,2,2] 2 -1 !InvalidArgument; [1,2,2,n] 1 2;" \
  "[5,7,31,34] 2 0; [3,4,50,61] 3 2;"

ROW(max_pool2d, (a, i, j), "F.max_pool2d(a, i, j or i)", POOLS, .floats_only = true)
ROW(avg_pool2d, (a, i, j), "F.avg_pool2d(a, i, j or i)", POOLS, .floats_only = true)

ROW(layer_norm, (a, b, c, x), "F.layer_norm(a, a.shape[-1:] if b is None else b.shape, b, c, x)",
    "[2,4] [4] [4] 1e-5; [2,4] none none 1e-5; [3] [3] none 0.5; [2,3] none [3] 0.1;"
    "[2,2,3] [2,3] [2,3] 1e-5; [0,3] [3] [3] 1e-5; [2,0] [0] [0] 1e-5; [] none none 1e-5;"
    "[2,3] [2] none 1e-5 !Shape; [2,3] [3] [2] 1e-5 !Shape; [3,n] [n] [n] 0.1;"
    "[131,257] [257] [257] 1e-5; [9,4100] none none 0.1;", .floats_only = true)
ROW(rms_norm, (a, b, x), "F.rms_norm(a, a.shape[-1:] if b is None else b.shape, b, x)",
    "[2,4] [4] 1e-6; [2,4] none 0.5; [2,2,3] [2,3] 1e-6; [0,3] [3] 1e-6; [2,3] [2] 1e-6 !Shape;"
    "[3,n] [n] 0.1; [131,257] [257] 1e-6;", .floats_only = true)

ROW(dropout, (a, x), "F.dropout(a, x)",
    "[2,3] 0; [2,3] 1; [2] 1.5 !InvalidArgument; [2] -0.5 !InvalidArgument; [2] nan !InvalidArgument;",
    .floats_only = true)
ROW(dropout, (a, x), NULL, "[2,5] 0.5; [] 0.1; [0] 0.5; [n] 0.5; [131,257] 0.25;", .floats_only = true)

ROW(attention, (a, b, c, (gb_attention_options){i, y}),
    "F.scaled_dot_product_attention(a, b, c, is_causal=bool(i), scale=y or None)",
    "[2,2,3] [2,3,3] [2,3,2] 0 0; [3,2] [3,2] [3,2] 1 0; [2,1,3,2] [2,1,3,2] [2,1,3,2] 1 0.7;"
    "[2,2] [4,2] [4,3] 1 0; [4,2] [2,2] [2,3] 1 0; [2,2,2] [1,3,2] [1,3,2] 0 -1; [0,2] [3,2] [3,2] 0 0;"
    "[2,2] [0,2] [0,2] 0 0; [2,3] [2,2] [2,2] 0 0 !Shape; [2,2] [3,2] [2,2] 0 0 !Shape;"
    "[2] [2] [2] 0 0 !Shape; [2,2,2] [3,2,2] [3,2,2] 0 0 !Shape; [n,3] [n,3] [n,2] 1 0;"
    "[2,3,70,16] [2,3,70,16] [2,3,70,16] 1 0; [1,150,8] [1,270,8] [1,270,9] 0 0;", .floats_only = true)
ROW(attention_masked, (a, b, c, d, (gb_attention_options){false, x}),
    "F.scaled_dot_product_attention(a, b, c, d, scale=x or None)",
    "[2,2,3] [2,4,3] [2,4,2] [2,4]? 0; [9,2] [2,2] [2,2] [9,2]? 0.5; [2,2,3] [2,3,3] [2,3,2] [2,1,3]? 0;"
    "[2,2,2] [2,3,2] [2,3,2] [2,3] 0; [2,2] [3,2] [3,2] [3,3]? 0 !Shape; [2,2] [3,2] [3,2] [2,3]<2 0 !Dtype;"
    "[2,2] [3,2] [3,2] none 0;"
    "[3,2] [n,2] [n,2] [3,n]? 0; [2,3,70,16] [2,3,80,16] [2,3,80,16] [2,1,70,80]? 0;", .floats_only = true)

#define SAME_SHAPES \
  "[2,3] [2,3]; [] []; [0] [0]; [3,1] [3] !Shape; [3] [] !Shape; [n] [n]; [131,257] [131,257];"

ROW(mse_loss, (a, b), "F.mse_loss(a, b)", SAME_SHAPES)
ROW(cross_entropy, (a, b), "F.cross_entropy(a, b)",
    "[3,4] [3]<4; [4] []<4; *[2,3,2] [2,2]<3; [2,1] [2]<1; [0,3] [0]<3; [9,2] [9]<99 !Index;"
    "[3,4] [4]<4 !Shape; [] []<1 !Shape; [3,4] [3] !Dtype; [3,n] [3]<1; [131,257] [131]<257;"
    "[40,10,90] [40,90]<10;")
ROW(cross_entropy_with, (a, b, (gb_cross_entropy_options){i}), "F.cross_entropy(a, b, ignore_index=i)",
    "[6,3] [6]<3 1; [6,2] [6]<3 2; [2,3,3] [2,3]<3 0; [2,2] [2]<1 0; [9,2] [9]<4 2 !Index;"
    "[4000,9] [4000]<9 3;")
ROW(binary_cross_entropy_with_logits, (a, b), "F.binary_cross_entropy_with_logits(a, b.to(a.dtype))",
    SAME_SHAPES, .domains = {REAL, PROBABILITY})
