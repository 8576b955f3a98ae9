/* What a parent with a million children costs. */
#pragma once

void children_measure(void);
