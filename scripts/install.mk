# make install, uninstall, deb and docs.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(PREFIX)/share/doc/delayq
MANDIR ?= $(PREFIX)/share/man
# The unit runs the server in this group, which may read the configuration.
CONFIG_GROUP ?= delayq-config

DOCUMENTS = $(shell scripts/docs/list)
CONFIGURATION := $(DESTDIR)$(SYSCONFDIR)/delayq/delayq.conf
FILL_IN = sed -e 's|@PREFIX@|$(PREFIX)|; s|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' \
	-e 's|@CONFIG_GROUP@|$(CONFIG_GROUP)|' \
	-e 's|@LIBDIR@|$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))|; s|@VERSION@|$(VERSION)|; s|@LIBS@|$(CLIENT_LIBS)|'
on_this_system = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/usr/sbin:/sbin"; $(1); fi
REFRESH_LIBRARIES = $(call on_this_system,ldconfig)
SHARE_CONFIGURATION = groupadd --system --force $(CONFIG_GROUP) && \
	chgrp $(CONFIG_GROUP) "$(CONFIGURATION)" && chmod g+r "$(CONFIGURATION)"

.PHONY: install uninstall deb docs

docs: $(SERVER) $(CLI)
	scripts/docs/generate $(BUILD)

install: $(SERVER) $(CLI) $(STATIC_LIBRARY) $(SHARED_LIBRARY)
	install -D -t "$(DESTDIR)$(BINDIR)" $(SERVER) $(CLI)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(STATIC_LIBRARY) $(SHARED_LIBRARY)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libdelayq.so"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" client-lib/include/delayq.h
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" docs/man/*.1
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man3" docs/man/*.3
	for file in $(DOCUMENTS); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	ln -sf conf/alerts.yml "$(DESTDIR)$(DOCDIR)/alerts.yml"
	$(FILL_IN) client-lib/delayq.pc.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/delayq.pc"
	$(FILL_IN) conf/delayq.service.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/delayq.service"
	$(FILL_IN) conf/delayq-worker@.service.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/delayq-worker@.service"
	[ -e "$(CONFIGURATION)" ] || install -D -m 600 conf/delayq.conf "$(CONFIGURATION)"
	$(call on_this_system,$(SHARE_CONFIGURATION))
	$(REFRESH_LIBRARIES)

# The configuration and the data stay.
uninstall:
	cd "$(DESTDIR)$(BINDIR)" && rm -f delayq delayq-server
	cd "$(DESTDIR)$(LIBDIR)" && rm -f libdelayq.a libdelayq.so $(SONAME) pkgconfig/delayq.pc
	cd "$(DESTDIR)$(MANDIR)" && rm -f man1/delayq.1 man1/delayq-server.1 man3/libdelayq.3
	rm -f "$(DESTDIR)$(PREFIX)/include/delayq.h" "$(DESTDIR)$(UNITDIR)/delayq.service" "$(DESTDIR)$(UNITDIR)/delayq-worker@.service"
	for file in $(DOCUMENTS) alerts.yml; do rm -f "$(DESTDIR)$(DOCDIR)/$$file"; done
	[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete
	$(REFRESH_LIBRARIES)

deb: $(SERVER) $(CLI) $(STATIC_LIBRARY) $(SHARED_LIBRARY)
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr CONFIG_GROUP=delayq-config UNITDIR=/lib/systemd/system
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)
