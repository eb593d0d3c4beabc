/* template.h - the files under templates/, which the build compiles in. */
#ifndef BEO_COMMON_TEMPLATE_H
#define BEO_COMMON_TEMPLATE_H

struct beo_template {
    const char *name;
    const char *text;
};

/* Ends with a NULL name. */
extern const struct beo_template beo_templates[];

/* The text of templates/NAME. A missing one is a bug in beo, and aborts. */
const char *beo_template(const char *name);

/* The same with each {{KEY}} replaced; pairs is KEY, VALUE, ..., NULL. Values go in as they are,
 * so the caller quotes them. The caller frees the result. */
char *beo_template_fill(const char *name, const char *const *pairs);

#endif
