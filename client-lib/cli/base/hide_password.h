/*
 * Keeps the server's password out of arguments and environments, which end up in logs. Text is
 * overwritten where it stands, since /proc shows a process's arguments and environment from the
 * memory that it started with.
 */
#pragma once

#include "base/prelude.h"

/* Takes the user and the password out of each address. */
void login_erase(char *url);

/*
 * Takes the login out of DELAYQ_URL, and leaves the whole URL in a file for the commands that this
 * process starts. Call it before there are threads. False, with errno, if there can be no file.
 */
bool login_withhold(void);

/* The URL, to be freed, with the login that a worker took out of just these addresses. */
char *login_restore(const char *url);
