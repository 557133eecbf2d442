// An object that was made on the host points to the host's table of virtual functions.
struct Shape {
  virtual double area() const { return 1; }
};

__attribute__((noipa)) static double measure(const Shape *shape) {
  double area;
#pragma omp target map(to: shape[0:1]) map(from: area)
  area = shape->area();
  return area;
}

struct Square : Shape {
  double area() const override { return 1.0; }
};

int main() {
  Square square;
  return measure(&square) != 1;
}
