#pragma once

#include <glib.h>

/* Over a GPtrArray of pointers to `type`, none of which is NULL. The array must not grow. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `name` declare a variable. */
#define FOR_EACH(type, name, pointers)                                                             \
    for (type **name##_at = (void *)(pointers)->pdata, *name;                                      \
         name##_at - (type **)(pointers)->pdata < (pointers)->len && (name = *name##_at);          \
         name##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */
