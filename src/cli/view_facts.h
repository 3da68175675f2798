#pragma once

#include "base/json.h"
#include "cli/input.h"

/* The members of the page's data that say what the traces hold and lack. */
void view_write_facts(struct json *json, const struct args *args, const struct reader *reader);
