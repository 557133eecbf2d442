// acc_member_before_parent.bad.cpp, corrected.
struct Mesh { int n; float *area; };

int main() {
  float area[16] = {};
  Mesh *mesh = new Mesh{16, area};
#pragma acc enter data copyin(area)
#pragma acc enter data copyin(mesh[0:1])
#pragma acc enter data attach(mesh->area)
}
