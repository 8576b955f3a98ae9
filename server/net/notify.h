/* Tells a service manager, such as systemd with Type=notify, how the server is doing. */
#pragma once

/* Does nothing unless NOTIFY_SOCKET is set. */
void notify_supervisor(const char *message);
