FLAGS = -O2 -Wall -Wextra -Werror -fopenacc -fopenmp

all: good absent

good: good.cpp scale.o
	$(CXX) $(FLAGS) $^ -o $@

scale.o: scale.c
	$(CC) $(FLAGS) -c $<

absent: absent.f90
	$(FC) $(FLAGS) $< -o $@

check: all
	./good
	./absent
