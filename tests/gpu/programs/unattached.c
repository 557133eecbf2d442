struct grid { double *cells, *weights; };

int main(int argc, char **argv) {
  double cells[64] = {0}, weights[64] = {0};
  struct grid g = {cells, weights};
  int queue = argc > 1 ? 1 : -2;
#pragma acc enter data copyin(g, cells)
#pragma acc parallel loop present(g) async(queue)
  for (int i = 0; i < 64; i++) g.cells[i] = g.weights[i];
#pragma acc wait
}
