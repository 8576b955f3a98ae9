/* What the checking of a user's rights costs. */
#pragma once

void users_measure(void);
