// A constructor maps its object, but not the private array.
class Vector {
  float *values;
  int length;

public:
  explicit Vector(int n) : values(new float[n]()), length(n) {
#pragma acc enter data copyin(this[0:1])
#pragma acc enter data copyin(values[0:length])
  }
  float &operator[](int i) { return values[i]; }
};

int main() {
  Vector v(100);
#pragma acc parallel loop present(v)
  for (int i = 0; i < 100; i++)
    v[i] = i;
}
