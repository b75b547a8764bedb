// The terms of a variable, with handles for the mouse and the arrow keys.
import { CurvePlot } from "curve_plot";

const KEY_DIRECTIONS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

export default {
  components: { CurvePlot },
  props: ["json"],
  emits: ["drag", "release"],
  computed: {
    plot() {
      return JSON.parse(this.json ?? "{}");
    },
  },
  methods: {
    startGesture() {
      this.gesture = crypto.randomUUID();
      this.lastValue = null;
    },
    startDrag(event) {
      event.target.setPointerCapture(event.pointerId);
      const { left, width } = event.target.getBoundingClientRect();
      this.grabOffset = event.clientX - (left + width / 2);
      this.startGesture();
    },
    continueDrag(event, handle) {
      if (!event.target.hasPointerCapture(event.pointerId)) return;
      const { left, width } = event.target.parentElement.getBoundingClientRect();
      const fraction = Math.min(Math.max((event.clientX - this.grabOffset - left) / width, 0), 1);
      const [low, high] = this.plot.limits;
      this.moveHandle(handle, low + fraction * (high - low));
    },
    pressKey(event, handle) {
      if (!(event.key in KEY_DIRECTIONS)) return;
      event.preventDefault();
      const stepCount = KEY_DIRECTIONS[event.key] * (event.shiftKey ? 1 : 10);
      this.moveHandle(handle, handle.value + stepCount * this.plot.step);
    },
    moveHandle(handle, x) {
      const value = Math.round(x / this.plot.step) * this.plot.step;
      if (value === this.lastValue) return;
      this.lastValue = value;
      this.$emit("drag", { label: handle.label, value, gesture: this.gesture });
    },
  },
  template: `
    <curve-plot class="term-plot" :plot="plot">
      <span v-for="handle in plot.handles" :key="handle.label" class="handle" role="slider"
        tabindex="0" :aria-label="handle.label + ' handle'" :aria-valuenow="handle.value"
        :title="handle.label"
        :style="{ left: handle.x + '%', top: handle.y + '%', color: handle.color }"
        @pointerdown="startDrag" @pointermove="continueDrag($event, handle)" @focus="startGesture"
        @keydown="pressKey($event, handle)" @pointerup="$emit('release')" @blur="$emit('release')">
      </span>
    </curve-plot>`,
};
