/* rounds.h - a round-robin tournament: every pair of nodes meets once, and no node has two partners
 * in a round. */
#ifndef BEO_MEASURE_ROUNDS_H
#define BEO_MEASURE_ROUNDS_H

#include <stddef.h>

static inline size_t beo_round_count(size_t nodes)
{
    return nodes - 1 + nodes % 2;
}

/* The node itself if it rests. An odd number of nodes sit in a circle, and those whose numbers add
 * up to the round meet; a last, even node meets whoever is left over. */
static inline size_t beo_round_partner(size_t nodes, size_t round, size_t node)
{
    size_t circle = beo_round_count(nodes);
    if (node == circle)
        return (round % 2 ? round + circle : round) / 2;
    size_t partner = (round + circle - node) % circle;
    return partner == node && circle < nodes ? circle : partner;
}

#endif
