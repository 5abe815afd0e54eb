// A formula's scalars, four to a field. They are no array, since naga's SPIR-V leaves out the stride of one in `params`.

#if scalar_quads
struct Scalars {
    #for quad in range(scalar_quads)
    quad{{ quad }}: vec4u,
    #endfor
}
#endif
