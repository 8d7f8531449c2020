/* A checkpointed block keeps its nodes but not their saved values. When a backward pass first needs
 * one, the block runs again and the new nodes hand theirs over. There is no inner pass, so
 * parameters that the block reaches by itself, hooks and higher derivatives need nothing special.
 */
#pragma once

#include "autograd/node.h"

/* While grad_state.recorder is set: make room, then add each new node, then note its values. */
bool recorder_reserve(void);
void recorder_add(Node *node, int count, Tensor *const *inputs);
void recorder_note_output(const Tensor *out);

/* For a node that has a checkpoint. */
bool restore_saved(Node *node);
