/* Sorts items into groups of those that are alike. */
#pragma once

#include <glib.h>

/*
 * Returns a GPtrArray of items for each group, all in the order of `items`. An item joins the first
 * group whose first item is `alike`. `alike` need not be transitive, but items that are alike must
 * have the same `hash`.
 */
GPtrArray *groups_of(const GPtrArray *items, GHashFunc hash, GEqualFunc alike);
