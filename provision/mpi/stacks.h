/* stacks.h - what each MPI stack of a plan consists of, and how it is set up. */
#ifndef BEO_PROVISION_MPI_STACKS_H
#define BEO_PROVISION_MPI_STACKS_H

#include "provision/steps/supply.h"

/* A program that proves a stack: MPI itself, or a library that is one word in `packages`.
 * In package names and flags, KIND stands for the stack's. */
struct beo_library {
    const char *name;
    const char *source;    /* a template */
    const char *only_kind; /* the distribution builds it for no other; or NULL */
    struct beo_library_form {
        const char *runtime, *development, *flags;
    } apt, dnf;
};

/* Fills in plan->stacks and plan->current. Blocks while it looks at prefixes on the head. */
int beo_stacks_plan(struct beo_plan *plan, struct beo_error *err);

/* Adds what the stacks need on this machine; the launch host also gets compilers. */
void beo_stacks_packages(const struct beo_machine *machine, struct beo_list *names);

/* NULL if the word is an ordinary package. */
const struct beo_library *beo_library_find(const char *word);
/* The programs that prove this stack, from index 0, which is MPI's own. NULL past the end. */
const struct beo_library *beo_stack_program(const struct beo_plan *plan,
                                            const struct beo_planned_stack *stack, size_t index);
void beo_library_flags(const struct beo_library *library, const struct beo_machine *machine,
                       const struct beo_planned_stack *stack, struct beo_list *flags);

/* Shell lines that set up the stack's launcher. A line that starts with "4:" or "5:" is for that
 * version of Open MPI alone. The caller frees them. */
char *beo_launch_settings(const struct beo_plan *plan, const struct beo_planned_stack *stack);
/* The same, as lines for Open MPI's parameter file. */
char *beo_openmpi_parameters(const struct beo_plan *plan, bool for_launch_host);

/* Makes the supply of a stack, its context, that is built from source. */
enum beo_making beo_stack_build(struct beo_supply *supply);

#endif
