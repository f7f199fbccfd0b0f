# An installed tree finds its parts as the build tree does, so installing is copying.
PREFIX ?= /usr/local

.PHONY: install

install: all
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(BIN)/strail
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/lib/strail' $(LIB)/*
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' $(BUILD)/include/*
