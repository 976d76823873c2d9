agent: $(wildcard *.c *.h)
	$(CC) -O2 -Wall -Wextra -o $@ *.c -lm
