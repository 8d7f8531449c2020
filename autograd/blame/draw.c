/* Large graphs come from loops, so past a certain size all the nodes that one call made become one
 * box. If there are still too many, those nearest to the cause are kept, and one box takes the
 * rest. */
#include "autograd/blame/draw.h"

#include "autograd/api.h"
#include "autograd/blame/graph.h"
#include "autograd/leaf.h"

#include <stdio.h>
#include <stdlib.h>

enum { FOLD_ABOVE = 40, BOXES_FOR_A_FAILURE = 48 };

typedef struct {
  Drawing *drawing;
  Graph graph;
  bool fold;
  int limit;
  const Node *models[MAX_BOXES]; /* of the boxes that may take more nodes */
} Artist;

static int box_for(Artist *artist, const Node *node, bool alone) {
  Drawing *drawing = artist->drawing;
  for (int i = 0; artist->fold && !alone && i < drawing->box_count; i++)
    if (artist->models[i] && artist->models[i]->stack == node->stack &&
        artist->models[i]->name == node->name)
      return i;
  if (drawing->box_count == artist->limit) return artist->limit - 1;
  Box *box = &drawing->boxes[drawing->box_count++];
  if (drawing->box_count == artist->limit) return box->is_rest = true, artist->limit - 1;
  const Leaf *leaf = leaf_of_node(node);
  snprintf(box->name, sizeof box->name, "%s", leaf ? leaf->name : NODE_NAME(node->name));
  snprintf(box->shape, sizeof box->shape, "%s %.80s", dtype_name(node->dtype),
           SHAPE_TEXT(node->shape));
  box->stack = node->stack;
  box->is_parameter = leaf;
  artist->models[drawing->box_count - 1] = alone ? NULL : node;
  return drawing->box_count - 1;
}

/* The last node of the call that made this one, as a mean is a sum and a division. When the last
 * node's op comes again, that is the same call in an earlier turn of a loop. */
static Vertex *last_of_call(Vertex *vertex) {
  const Node *node = vertex->node;
  if (!vertex->consumer || !node->stack || node->stack != vertex->consumer->node->stack ||
      node->name != vertex->consumer->node->name)
    return vertex;
  Vertex *last = last_of_call(vertex->consumer);
  return last->node->op == node->op ? vertex : last;
}

/* A vertex's group is its box plus one. */
static int place(Artist *artist, const Node *node, bool alone) {
  Vertex *vertex = graph_find(&artist->graph, node);
  if (!vertex) return -1;
  if (!artist->fold) vertex = last_of_call(vertex);
  if (!vertex->group) {
    vertex->group = box_for(artist, vertex->node, alone) + 1;
    artist->drawing->boxes[vertex->group - 1].count++;
  }
  return vertex->group - 1;
}

static void connect(Artist *artist, const Node *input, const Node *consumer, Arrow arrow) {
  int from = place(artist, input, false), to = place(artist, consumer, false);
  if (from < 0 || to < 0 || from == to) return;
  uint8_t *drawn = &artist->drawing->arrows[from][to];
  *drawn = MAX(*drawn, (uint8_t)arrow);
}

static void mark_way_to_start(Artist *artist, const Vertex *vertex) {
  for (; vertex && vertex->consumer; vertex = vertex->consumer)
    connect(artist, vertex->node, vertex->consumer->node, MARKED_ARROW);
}

/* A bad gradient travels from the cause down to a parameter; a bad value, up to the loss. */
static void mark_failure(Artist *artist, const Vertex *cause, const Vertex *failure) {
  Drawing *drawing = artist->drawing;
  drawing->boxes[place(artist, cause->node, true)].is_cause = true;
  drawing->boxes[place(artist, failure->node, true)].is_failure = true;
  for (uint32_t i = 0; i < MIN(cause->node->input_count, MAX_FIXED_INPUTS); i++)
    place(artist, cause->node->edges[i].node, false);
  Graph below = {0};
  graph_add(&below, cause->node);
  const Vertex *down = failure == cause ? NULL : graph_find(&below, failure->node);
  mark_way_to_start(artist, down ? down : cause);
  if (!down) mark_way_to_start(artist, failure);
  for (const Vertex *v = cause; v; v = v->consumer) place(artist, v->node, false);
  FOR_VERTICES (v, below.first)
    if (drawing->box_count < artist->limit * 3 / 4) place(artist, v->node, false);
  graph_free(&below);
}

Drawing *draw_graph(Node *root, const void *cause, const void *failure) {
  Artist artist = {calloc(1, sizeof(Drawing)), .limit = cause ? BOXES_FOR_A_FAILURE : MAX_BOXES};
  if (!artist.drawing) return NULL;
  graph_add(&artist.graph, root);
  artist.fold = HASH_COUNT(artist.graph.first) > FOLD_ABOVE;
  const Vertex *from = graph_find(&artist.graph, cause), *to = graph_find(&artist.graph, failure);
  if (to) mark_failure(&artist, from ? from : to, to);
  FOR_VERTICES (v, artist.graph.first) {
    place(&artist, v->node, false);
    for (uint32_t i = 0; i < v->node->input_count; i++)
      connect(&artist, v->node->edges[i].node, v->node, PLAIN_ARROW);
  }
  graph_free(&artist.graph);
  return artist.drawing;
}

static bool write_graph(FILE *out, const Tensor *x) {
  if (!x) return false;
  if (!out) return FAIL(GB_ERR_ARGUMENT, "the stream is NULL.");
  Drawing *drawing = draw_graph(x->node, NULL, NULL);
  if (!drawing) return FAIL_NO_MEMORY(sizeof(Drawing));
  write_dot(out, drawing, NULL);
  free(drawing);
  return !ferror(out) || FAIL(GB_ERR_FILE, "the stream could not be written to.");
}
PUBLIC_STATUS(write_graph, TAKES(FILE *out, gb_tensor *x), write_graph(out, arg(x)))
