// glTF's metallic-roughness material, under one light that follows the camera and a studio worked out per pixel.
in vec3 position, normal;
in vec4 tint;
in vec2 uv0, uv1;
uniform vec4 colour;
uniform vec4 surface;  // metallic, roughness, normal scale, occlusion strength
uniform vec3 emissive, sky;
uniform vec2 lights;  // the surroundings, the main light
uniform float cutoff;
uniform sampler2D colour_map, surface_map, normal_map, emissive_map, occlusion_map;
uniform mat3 colour_map_placing, surface_map_placing, normal_map_placing, emissive_map_placing, occlusion_map_placing;
out vec4 pixel;

const vec3 KEY = vec3(-0.42, 0.62, 0.66);
const vec3 FILL = vec3(0.86, 0.14, 0.49);

vec2 place(mat3 transform, vec2 uv) {
    return (transform * vec3(uv, 1.0)).xy;
}

vec3 facing() {
    // Frames are drawn upside down, which turns the sign of dFdy.
    vec3 across = dFdx(position), up = -dFdy(position);
    vec3 n = normalize(cross(across, up));
#ifdef HAS_NORMAL
    if (dot(normal, normal) > 0.0) n = normalize(gl_FrontFacing ? normal : -normal);
#endif
#ifdef NORMAL_UV
    vec2 uv = place(normal_map_placing, NORMAL_UV), uv_across = dFdx(uv), uv_up = -dFdy(uv);
    vec3 bump = (texture(normal_map, uv).xyz * 2.0 - 1.0) * vec3(surface.zz, 1.0);
    vec3 along_u = cross(up, n) * uv_across.x + cross(n, across) * uv_up.x;
    vec3 along_v = cross(up, n) * uv_across.y + cross(n, across) * uv_up.y;
    // glTF's v runs down the picture, and its green points up.
    if (min(dot(along_u, along_u), dot(along_v, along_v)) > 0.0)
        n = normalize(normalize(along_u) * bump.x - normalize(along_v) * bump.y + n * bump.z);
#endif
    return n;
}

// A bright ceiling, a dim floor and two soft boxes, blurred by roughness.
vec3 studio(vec3 direction, float blur) {
    float edge = 0.04 + blur;
    float above = smoothstep(-edge, edge, dot(direction, sky));
    vec3 room = mix(vec3(0.2, 0.19, 0.18), vec3(0.5, 0.52, 0.56), above);
    vec2 boxes = smoothstep(0.9 - edge, 0.92 + 0.1 * blur, vec2(dot(direction, KEY), dot(direction, FILL)));
    return room + (boxes.x + 0.7 * boxes.y) * mix(1.6, 0.22, sqrt(blur));
}

vec3 lit(vec3 base) {
    float metallic = surface.x, roughness = surface.y, open = 1.0;
    vec3 glow = emissive;
#ifdef SURFACE_UV
    vec4 packed_surface = texture(surface_map, place(surface_map_placing, SURFACE_UV));
    metallic *= packed_surface.b;
    roughness *= packed_surface.g;
#endif
#ifdef OCCLUSION_UV
    open = mix(1.0, texture(occlusion_map, place(occlusion_map_placing, OCCLUSION_UV)).r, surface.w);
#endif
#ifdef EMISSIVE_UV
    glow *= texture(emissive_map, place(emissive_map_placing, EMISSIVE_UV)).rgb;
#endif
    roughness = clamp(roughness, 0.06, 1.0);
    vec3 n = facing(), eye = normalize(-position), halfway = normalize(eye + KEY);
    float n_eye = clamp(dot(n, eye), 0.001, 1.0), n_key = max(dot(n, KEY), 0.0), n_half = max(dot(n, halfway), 0.0);
    vec3 diffuse = base * (1.0 - metallic), mirror = mix(vec3(0.04), base, metallic);

    // GGX, with pi left out of both the light and the material.
    float alpha = roughness * roughness, spread = n_half * n_half * (alpha * alpha - 1.0) + 1.0;
    float highlight = alpha * alpha / (spread * spread) * 0.5 / mix(2.0 * n_key * n_eye, n_key + n_eye, alpha);
    vec3 direct = (diffuse + mirror * highlight) * n_key * 0.55;

    vec3 grazing = mirror + (max(vec3(1.0 - roughness), mirror) - mirror) * pow(1.0 - n_eye, 5.0);
    vec3 around = diffuse * studio(n, 1.0) * 0.8 + grazing * studio(mix(reflect(-eye, n), n, alpha), alpha);
    vec3 light = around * open * lights.x + direct * lights.y + glow;

    // Only highlights are pressed down, so that other colours stay as they were painted.
    float peak = max(light.r, max(light.g, light.b));
    if (peak <= 0.8) return light;
    float pressed = 1.0 - 0.04 / (peak - 0.6);
    return mix(vec3(pressed), light * pressed / peak, 1.0 / (1.0 + 0.2 * (peak - pressed)));
}

vec3 to_srgb(vec3 linear) {
    linear = clamp(linear, 0.0, 1.0);
    return mix(linear * 12.92, 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, linear));
}

void main() {
    vec4 base = colour;
#ifdef WIRE
    pixel = vec4(base.rgb * base.a, base.a);
    return;
#endif
#ifdef HAS_TINT
    base *= tint;
#endif
#ifdef COLOUR_UV
    base *= texture(colour_map, place(colour_map_placing, COLOUR_UV));
#endif
#ifndef UNLIT
    base.rgb = lit(base.rgb);
#endif
#ifdef TRANSLUCENT
    if (base.a >= cutoff) discard;
#else
#ifdef CUT
    if (base.a < cutoff) discard;
#endif
    base.a = 1.0;
#endif
    pixel = vec4(to_srgb(base.rgb) * base.a, base.a);
}
