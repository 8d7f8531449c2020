#include "autograd/blame/graph.h"

#include "tensor/handle.h"

#include <stdlib.h>

/* uthash's own value, 10, makes for chains that cost several cache misses each. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 3U

/* Nodes that were made together land near each other, which spares a long walk most cache misses.
 */
static unsigned hash_of(const void *node) {
  uintptr_t block = (uintptr_t)node / POOL_ALIGNMENT;
  return (unsigned)(block + (block >> 5) + (block >> 13));
}

Vertex *graph_find(const Graph *graph, const void *node) {
  Vertex *vertex;
  HASH_FIND_BYHASHVALUE(hh, graph->first, &node, sizeof node, hash_of(node), vertex);
  return vertex;
}

static Vertex *add_vertex(Graph *graph, Node *node, Vertex *consumer) {
  Vertex *vertex = node && !graph_find(graph, node) ? malloc(sizeof *vertex) : NULL;
  if (!vertex) return NULL;
  *vertex = (Vertex){.node = node, .consumer = consumer};
  HASH_ADD_BYHASHVALUE(hh, graph->first, node, sizeof node, hash_of(node), vertex);
  if (vertex->hh.tbl) return vertex;
  free(vertex);
  return NULL;
}

Vertex *graph_add(Graph *graph, Node *start) {
  Vertex *first = add_vertex(graph, start, NULL);
  FOR_VERTICES (vertex, first)
    for (uint32_t i = 0; i < vertex->node->input_count; i++)
      add_vertex(graph, vertex->node->edges[i].node, vertex);
  return first;
}

void graph_free(Graph *graph) {
  Vertex *vertex = graph->first;
  HASH_CLEAR(hh, graph->first);
  for (Vertex *next; vertex; vertex = next) {
    next = vertex->hh.next;
    free(vertex);
  }
}

static void count_node(const Tensor *x, void *count) { *(size_t *)count += x->node != NULL; }

typedef struct {
  LiveNodes live;
  size_t capacity;
} Collection;

static void collect_node(const Tensor *x, void *context) {
  Collection *collection = context;
  if (x->node && collection->live.count < collection->capacity)
    collection->live.nodes[collection->live.count++] = counted_ref(x->node);
}

static int newest_first(const void *a, const void *b) {
  uint32_t first = (*(Node *const *)a)->born_in, second = (*(Node *const *)b)->born_in;
  return (first < second) - (first > second);
}

LiveNodes live_nodes(void) {
  Collection collection = {0};
  visit_live_tensors(count_node, &collection.capacity);
  if (!(collection.live.nodes = malloc((collection.capacity + 1) * sizeof(Node *))))
    return collection.live;
  visit_live_tensors(collect_node, &collection);
  qsort(collection.live.nodes, collection.live.count, sizeof(Node *), newest_first);
  return collection.live;
}

void live_nodes_free(LiveNodes live) {
  for (size_t i = 0; i < live.count; i++) counted_release(live.nodes[i]);
  free(live.nodes);
}
