// Rows of form controls. See views/fields.py.
const FormField = {
  props: ["field", "resetCount"],
  emits: ["commit"],
  data() {
    return { draft: this.field.value, isSliding: false };
  },
  watch: {
    "field.value": "resetDraft",
    resetCount: "resetDraft",
  },
  methods: {
    resetDraft() {
      // While a slider is held, the server echoes positions that it has already left.
      if (!this.isSliding) this.draft = this.field.value;
    },
    commitDraft() {
      this.$emit("commit", { name: this.field.name, value: this.draft });
    },
  },
  template: `
    <span v-if="field.kind === 'swatch'" class="swatch" :style="{ background: field.value }"></span>
    <button v-else-if="field.kind === 'button'" class="field-button" :class="{ pressed: field.value, labeled: field.caption }"
      :aria-label="field.name" :title="field.name" @click="commitDraft">
      <i class="material-icons" aria-hidden="true">{{ field.icon }}</i>{{ field.caption }}
    </button>
    <label v-else class="field" :class="'field-' + field.kind"
      :style="field.width ? { flex: '0 0 ' + field.width + 'px' } : {}">
      <input v-if="field.kind === 'checkbox'" type="checkbox" v-model="draft"
        :aria-label="field.name" @change="commitDraft">
      <span v-if="field.caption" class="caption">{{ field.caption }}</span>
      <input v-if="field.kind === 'text'" type="text" v-model="draft" spellcheck="false"
        :aria-label="field.name" :title="field.name" :placeholder="field.placeholder"
        :disabled="!field.action" @change="commitDraft" @keydown.esc="resetDraft">
      <select v-else-if="field.kind === 'select'" v-model="draft" :aria-label="field.name"
        :disabled="!field.action" @change="commitDraft">
        <option v-for="choice in field.choices" :value="choice">{{ choice || field.placeholder }}</option>
      </select>
      <input v-else-if="field.kind === 'slider'" type="range" :aria-label="field.name"
        :key="String(field.bounds)"
        :min="field.bounds[0]" :max="field.bounds[1]" :step="field.bounds[2]" v-model.number="draft"
        @input="commitDraft" @pointerdown="isSliding = true" @pointerup="isSliding = false"
        @pointercancel="isSliding = false">
      <span v-else-if="field.kind !== 'checkbox'" :title="field.name">{{ field.name }}</span>
    </label>`,
};

export default {
  components: { FormField },
  props: { json: { default: "[]" } },
  emits: ["commit"],
  data: () => ({ resetCount: 0 }),
  computed: {
    rows() {
      return JSON.parse(this.json);
    },
  },
  methods: {
    resetValues() {
      this.resetCount++;
    },
  },
  template: `
    <div class="field-list">
      <div v-for="row in rows" class="field-row">
        <form-field v-for="(field, index) in row" :key="index + field.kind" :field="field"
          :reset-count="resetCount" @commit="$emit('commit', $event)" />
      </div>
    </div>`,
};
