/* Walks of the graph for reports. They keep their state to themselves and take their memory from
 * malloc, outside any limit; without it they see less, and raise no error. */
#pragma once

#include "autograd/node.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct Vertex {
  UT_hash_handle hh;
  Node *node;
  struct Vertex *consumer; /* the one that it was reached from; NULL for a start */
  int group;               /* for the caller's use */
} Vertex;

/* In the order found: breadth first, so `consumer` leads to a start by a shortest way. */
typedef struct {
  Vertex *first;
} Graph;

/* Adds what can be reached from `start` and is not there yet. Returns the first of those, or NULL.
 */
Vertex *graph_add(Graph *graph, Node *start);
Vertex *graph_find(const Graph *graph, const void *node);
void graph_free(Graph *graph);

#define FOR_VERTICES(vertex, from) for (Vertex *vertex = (from); vertex; vertex = vertex->hh.next)

/* The nodes of the tensors that this thread has made and that still live, newest first. */
typedef struct {
  size_t count;
  Node **nodes;
} LiveNodes;
LiveNodes live_nodes(void);
void live_nodes_free(LiveNodes live);
