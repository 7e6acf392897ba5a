// The renderer puts the version and the defines above this. All that follows is in the camera's space.
layout(location = 0) in vec3 vertex_position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec4 vertex_tint;
layout(location = 3) in vec2 vertex_uv0;
layout(location = 4) in vec2 vertex_uv1;
uniform mat4 placing, projection;
uniform mat3 normal_placing;
out vec3 position, normal;
out vec4 tint;
out vec2 uv0, uv1;

void main() {
    vec4 placed = placing * vec4(vertex_position, 1.0);
    position = placed.xyz;
    normal = normal_placing * vertex_normal;
    tint = vertex_tint;
    uv0 = vertex_uv0;
    uv1 = vertex_uv1;
    gl_Position = projection * placed;
}
