struct Pair {
  int first, second;
};

// A region maps what a reference refers to, with its size, though no clause names it.
static void implicit(Pair &pair) {
#pragma acc serial
#pragma omp target
  pair.second = 7;
}

int main() {
  Pair pair = {}, *x = &pair;
#pragma acc data copy(x[0:1])
#pragma omp target data map(x[0:1])
  {
#pragma acc host_data use_device(x)
#pragma omp target data use_device_ptr(x)
    implicit(*x);
  }
}
