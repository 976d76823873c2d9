# On Debian: apt install default-jdk-headless libmqtt-client-java libgoogle-gson-java
# Elsewhere, set JARS to the absolute paths of org.fusesource.mqtt-client:mqtt-client 1.16, its dependencies, and Gson.
JARS ?= $(patsubst %,/usr/share/java/%.jar,mqtt-client hawtbuf hawtdispatch hawtdispatch-transport gson)
SPACE := $(subst ,, )

agent.jar: $(wildcard *.java) Makefile
	rm -rf build
	javac --release 17 -encoding UTF-8 -d build -cp $(subst $(SPACE),:,$(JARS)) *.java
	printf 'Class-Path:\040\n' > build/manifest
	printf '  %s\n' $(JARS) >> build/manifest
	jar --create --file $@ --main-class Main --manifest build/manifest -C build .
	rm -rf build
